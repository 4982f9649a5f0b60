import base64
import html
import quopri
import textwrap

import pytest
from helpers import SAMPLE, read, write
from hypothesis import given
from hypothesis import strategies as st
from servers import serve

import rejoinder
from rejoinder.pipeline.sources.stories.tidying.tidy import Tidy

PARAGRAPHS = [
    "The keeper climbed the stairs with his lamp, and he did not look back at the boats, though he "
    "could hear them knocking against the quay below the café.",
    "“You’re late,” said Ines, who had been counting the steps from the top, and who never lost count "
    "of anything that could be held against him.",
    "He put the lamp down. Outside, the fog was making up its mind.",
]
STORY = "\n\n".join(PARAGRAPHS)
WRAPPED = "\n\n".join(textwrap.fill(paragraph, 66) for paragraph in PARAGRAPHS)
MAIL = "From: ann@example.org (Ann)\nSubject: The Keeper,\n part one\nDate: 3 Mar 1998 10:15:00 GMT\n"
MIME = MAIL + "MIME-Version: 1.0\nContent-Type: text/plain; charset={}\nContent-Transfer-Encoding: {}\n\n"
PAGE = "".join(f'<p class="x">{textwrap.fill(html.escape(p), 50)}</p>\n' for p in PARAGRAPHS)
VERSE = (
    "The boats come in at evening with their lanterns burning low,\n"
    "And all along the harbour wall the waiting women go,\n"
    "They count the sails, they count again, and never say a word,\n"
    "For fear the sea is listening and the number might be heard."
)
FREE_VERSE = "what the tide leaves\nis never what it took from us that winter\na shoe\nand the idea of a shoe"
LETTER = "From: ines@example.org\nTo: osip@example.org\nSubject: The lamp\n\n"


def tidied(text, **settings):
    first, *_ = Tidy(**settings).apply({"id": "1", "content": text})
    return first


@pytest.mark.parametrize(
    ("kinds", "scraped"),
    [
        ("header", f"{MAIL}\n{STORY}"),
        ("header", f"From ann Tue Mar  3 10:15:00 1998\nPath: a!b\nLines: 9\n\n{MAIL}\n{STORY}"),
        (
            "header",
            MIME.format("cp1252", "quoted-printable") + quopri.encodestring(STORY.encode("cp1252")).decode(),
        ),
        ("header", MIME.format("utf-8", "base64") + base64.encodebytes(STORY.encode()).decode()),
        ("header", f"Title: The Keeper\nAuthor: Ann\nRating: G\nSummary: A lamp.\n\n-----\n\n{STORY}"),
        ("header", f"Posted by ann on 3 March 2011, 10:15\nPosts: 1,204\n\n{STORY}"),
        ("signature", f"{STORY}\n\n-- \nAnn\nNever trust a lighthouse."),
        ("signature", f"{STORY}\n--\nAnn <ann@example.org>"),
        ("address", f"{STORY}\n\nWrite to me at ann@example.org\nhttps://example.org/ann"),
        ("navigation", f"Home | Browse | Log in\n\n{STORY}\n\n« Previous Chapter   Next Chapter »"),
        ("navigation", STORY.replace("\n\n", "\n\nNext Chapter >>\n\n")),
        ("note", f"A/N: Sorry this is late!\n\n{STORY}\n\n***\n\n*Thanks for reading! More at r/AnnWrites*"),
        ("note", f"{STORY}\n\nDon't forget to vote, comment and share\n\nCopyright 1998 Ann"),
        (
            "markup",
            f"<html><head><title>T</title><script>a<b</script></head><body><nav>Up</nav>{PAGE}</body>",
        ),
        ("markup", STORY.replace("\n", "<br />\n").replace("lamp", "<i>lamp</i>")),
        ("markup", STORY.replace("fog", "<em>fog</em>")),
        ("markup", html.escape(PAGE)),
        ("markup", STORY.replace("’", "&amp;rsquo;").replace("\n\n", "\n\n&#x200B;\n\n")),
        ("markup", f"[color=red]{STORY}[/color]".replace("Ines", "[Ines](https://example.org)")),
        ("mojibake", STORY.encode().decode("latin-1")),
        ("mojibake", STORY.encode().decode("mac-roman")),
        ("mojibake", STORY.replace("’", "â€™")),
        ("wraps", WRAPPED.replace("\n", "\r\n")),
        ("header markup signature wraps", f"<pre>{MAIL}\n{WRAPPED}\n\n-- \nAnn</pre>"),
    ],
)
def test_what_is_not_story_goes(kinds, scraped):
    row = tidied(scraped)
    assert row["content"] == STORY
    assert sorted(row["tidied"]) == kinds.split()


@pytest.mark.parametrize(
    "text",
    [
        f"  {STORY}\r\n".replace("\n\n", "\r\n\r\n"),
        "\n".join(PARAGRAPHS),
        f"Title: The Keeper\n\n{STORY}",
        VERSE,
        f"{FREE_VERSE}\n\n{FREE_VERSE.replace('shoe', 'door')}",
        *(f"{PARAGRAPHS[0]}\n\n{rule}\n\n{PARAGRAPHS[1]}" for rule in ("* * *", "--", "-- ")),
        f"{LETTER}{PARAGRAPHS[0]}\n\n{LETTER}{PARAGRAPHS[1]}",
        f"From: The Captain\nTo: All hands\n\n{STORY}",
        f"{STORY}\n\nDear Osip,\nCome home.\nYours,\nInes",
        f"<I can hear you> it said. <Can you?>\n\n{STORY} Smith & Sons; 3 < 4 &nothing; [i] NÃO.",
        f"{STORY}\n\n“Please vote!” she called after him.\n\nNext.\n\nHome",
        f"{STORY}\n\nShe typed osip@example.org into the box and went to bed.",
        "“404 Not Found,” said the screen.\n\n" + STORY,
    ],
)
def test_good_text_stays_byte_for_byte(text):
    assert tidied(text) == {"id": "1", "title": "", "content": text}


@pytest.mark.parametrize(
    "opening",
    [
        "I never thought I would be posting on r/nosleep, but something is knocking on my cellar door.",
        "My brother sent me a link to www.example.org the night he vanished.",
        "Summary: Subject escaped at 0300 through the east vent. Two guards are dead.",
        "CHARACTERS:\nINES, a keeper",
        "ALPHA: Are you awake?\nBETA: Always.\nBETA: Why?",
        "Chapter 3: The Next Chapter",
        "Posted at the border in May 1943, he had never seen the sea.",
        "Disclaimer: I did not mean to kill the goldfish.",
        f"A/N: Late again! {PARAGRAPHS[1]}",
        "“A MAÇÃ”, dizia o letreiro. AMANHÃ talvez.",
    ],
)
def test_an_opening_that_looks_like_dirt_stays(opening):
    assert "tidied" not in tidied(f"{opening}\n\n{STORY}")


@pytest.mark.parametrize(
    "ending",
    [
        "Dear Osip,\n\nI am on the boat by now. Thank you for reading this far. I loved you.\n\nInes",
        "I hope you enjoyed this story, Detective, because it is my last.",
        "She closed the laptop and never thought of him again. Thanks for reading!",
        "EDIT: It is in the house. I can hear it on the stairs.",
        "I had one new message. It was from my dead mother, at rose@example.org.",
        "--\nThe next day I wrote to osip@example.org and told him everything.\n\nHe never answered.",
        "-- \nShe left.\n\n-- \nShe never came back.",
        "The sign on the school door said only this:\n\nPlease vote.",
        "AUTHOR: And so my play is ended.",
        "His comments were not appreciated.",
        "They owned her now, body and voice, all rights reserved.",
        "Sent from my deathbed.",
        "She wrote that x<p and q=3>2.",
        "He forgot the <div> tag, typed <script> and stopped.\n\nThen the lights went out.",
    ],
)
def test_an_ending_that_looks_like_dirt_stays(ending):
    assert "tidied" not in tidied(f"{STORY}\n\n{ending}")


@pytest.mark.parametrize(
    "note",
    [
        "Sorry for the late update! Please review!",
        "Thanks for reading! I wrote this on the train, and it took ages.",
        "If you liked this story, check out r/AnnWrites",
        "Hope you enjoyed this chapter :)",
        "Comments and feedback are always welcome.",
        "EDIT: Fixed some typos.",
        "Disclaimer: I don't own any of them.",
        "You can e-mail me at ann@example.org if you want the rest.",
        "--\nTo unsubscribe from this list, send a message to list@example.org",
    ],
)
def test_a_real_note_goes_and_takes_no_title_or_silence_with_it(note):
    story = f"Title: The Keeper\n\n{STORY}\n\n“…”"
    assert tidied(f"{story}\n\n{note}")["content"] == story


@pytest.mark.parametrize(
    ("page", "kept"),
    [
        ("<p>If a<b and c=d then e>f.</p>{}", "If a<b and c=d then e>f."),
        ("<p><Select> it said. <!-- </p>{}", "<Select> it said. <!--"),
        ("<html><body><p>Page one.</p></body></html><html><body>{}</body></html>", "Page one."),
        ("<article>A comment.</article>{}", "A comment."),
        ("<aside>A note.</aside>{}", "A note."),
        ("<body><blockquote>Come.<footer>Ines</footer></blockquote>{}<footer>Up</footer>", "Come.\n\nInes"),
        ("<p>It is 10<sup>6</sup> miles.</p><hr noshade size=1>{}", "It is 10⁶ miles.\n\n* * *"),
    ],
)
def test_markup_takes_no_story_with_it(page, kept):
    assert tidied(page.format(PAGE))["content"] == f"{kept}\n\n{STORY}"


@pytest.mark.parametrize(
    "text",
    [
        f"Access denied.\n\n{PARAGRAPHS[0]}",
        f"Just a moment...\n\n{PARAGRAPHS[0]}",
        f"The post was moved in the spring. {PARAGRAPHS[0]}",
        "\n".join(" " * 60 + word.title() for word in PARAGRAPHS[0].split()),
        "ines: are you coming up to the light tonight or not\n"
        "osip: maybe later if the fog lifts off the harbour\n"
        "ines: you said that yesterday and the day before it\n"
        "osip: and it was true on both of those days as well",
        "When the keeper climbs the stairs he does not turn\n"
        "to see the little boats that knock against the harbour wall\n"
        "because he knows the number and the name of each\n"
        "and knows as well the one that will not make it home at all.",
    ],
)
def test_short_pieces_are_neither_dropped_nor_joined(text):
    assert tidied(text) == {"id": "1", "title": "", "content": text}


@pytest.mark.parametrize(
    "inset",
    [
        textwrap.indent("\n".join(VERSE.split("\n")[:2]), "    "),
        "  The boats come in at evening with their lamps\n  and all along the harbour wall they wait\n"
        "  and count the sails and never say a word",
        "INES: You are late, and I have counted the steps the whole night.\nOSIP: I know it.",
    ],
)
def test_full_lines_of_verse_or_of_a_play_are_not_joined(inset):
    assert tidied(f"{WRAPPED}\n\n{inset}\n\n{WRAPPED}")["content"] == f"{STORY}\n\n{inset}\n\n{STORY}"


def test_a_title_that_is_cut_stays_with_its_row():
    assert tidied(f"From: a@example.org\nSubject: =?utf-8?q?Caf=C3=A9?=\n\n{STORY}")["title"] == "Café"
    assert tidied(f"{MAIL}\nTitle: The Lamp\nAuthor: Ann\n\n{STORY}")["title"] == "The Lamp"


def test_verse_letters_and_scene_breaks_survive_unwrapping():
    inset = f"{VERSE}\n\n* * *\n\nDear Osip,\nCome home.\nInes\n\n{FREE_VERSE[-28:]}"
    assert tidied(f"{WRAPPED}\n\n{inset}\n\n{WRAPPED}")["content"] == f"{STORY}\n\n{inset}\n\n{STORY}"


def test_paragraphs_marked_by_indents_and_split_words():
    text = "\n".join(textwrap.fill(paragraph, 66, initial_indent="   ") for paragraph in PARAGRAPHS)
    assert tidied(text)["content"].split("\n") == [f"   {paragraph}" for paragraph in PARAGRAPHS]
    split = WRAPPED.replace("look\nback", "keep-\ner, well-known")
    assert "not keeper, well-known at" in tidied(split)["content"]


@pytest.mark.parametrize(
    ("reason", "text"),
    [
        ("error_page", "<html><body><h1>403 Forbidden</h1><hr>nginx</body></html>"),
        ("error_page", f"Just a moment...\nChecking your browser before you go on. {PARAGRAPHS[0]}"),
        ("stub", f"This story has been removed by its author. {PARAGRAPHS[0]}"),
        ("stub", "[deleted]"),
        ("stub", MAIL + "\n"),
        ("repetition", f"{PARAGRAPHS[2]} " * 200),
        ("repetition", STORY + " and the sea and" * 60),
        ("empty", " "),
    ],
)
def test_what_is_no_story_is_dropped(reason, text):
    assert tidied(text).reason == reason


def test_what_is_cut_is_screened_first():
    assert tidied(f"{MAIL}X-Key: hf_{'a1B2' * 9}\n\n{STORY}").reason == "screened"


def test_a_kind_can_be_left_alone(cli):
    assert tidied(f"{MAIL}\n{WRAPPED}", leave="wraps")["content"] == WRAPPED
    said = cli("tidy", SAMPLE / "stories.jsonl", "-o", "out.jsonl", "--leave", "wrap", status=1).stderr
    assert 'Did you mean "wraps"' in said


PIECES = [
    "<p>",
    "</p>",
    "<br>",
    "<pre>",
    "<!--",
    "<html>",
    "<script>",
    "&amp;",
    "&#0;",
    "\n",
    "\n\n",
    " ",
    "-- \n",
]
PIECES += [
    MIME.format("zz", "base64"),
    "Content-Type: multipart/mixed\n",
    "Ã©",
    "\0",
    "a-\n",
    WRAPPED,
    "Next",
]


@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_any_text_is_kept_or_dropped_and_a_change_is_told(text):
    row = tidied(text, min_words=1)
    assert isinstance(row, rejoinder.Drop) or (row["content"] == text) != ("tidied" in row)


def test_the_recipe_tidies_before_dedup_and_writes_the_sets_that_users_keep(cli):
    rows = [
        {"key": row["id"], "head": row["title"], "prose": row["text"]}
        for row in read(SAMPLE / "stories.jsonl")
    ]
    rows += [{"key": "mailed", "prose": f"{MAIL}\n{WRAPPED}"}, {"key": "page", "prose": PAGE}]
    fields = ["--content-field", "prose", "--title-field", "head", "--id-field", "key"]
    cli("run", "stories", write("dump.jsonl", rows), "-o", "plain", *fields)
    kept = {row["id"]: row for row in read("plain/deduplicated.jsonl")}
    assert (kept["s1"]["title"], kept["mailed"]["content"]) == ("The Ferry", STORY)
    assert {drop["id"]: drop["reason"] for drop in read("plain/dropped.jsonl")}["page"] == "duplicate"
    with pytest.raises(FileNotFoundError):
        read("plain/rated.jsonl")

    with serve(lambda request: "2" if "ferryman" in str(request) else "5") as server:
        cli("run", "stories", "dump.jsonl", "-o", "rated", *fields, *server.flags)
    assert {row["id"]: row["rating"] for row in read("rated/rated.jsonl")} == dict.fromkeys(kept, 5) | {
        "s1": 2
    }


def test_why_tells_what_was_cut(cli):
    cli("tidy", write("in.jsonl", [{"id": "a", "text": f"{MAIL}\n{WRAPPED}"}]), "-o", "out.jsonl")
    assert f"header ({len(MAIL) + 1} characters), wraps (4 lines joined)" in cli("why", "a").stdout
