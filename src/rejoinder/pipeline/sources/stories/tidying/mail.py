"""The headers and the signature of a story that was posted by mail or to Usenet."""

import re
from contextlib import suppress

ADDRESS = re.compile(r"\w@[\w-]+\.[a-z]|https?://\w|\bwww\.\w| at \w+ dot (?:com|net|org)\b", re.IGNORECASE)
# A narrator may mention an address too, but does not tell the reader what to do with it.
INVITATION = re.compile(
    r"(?:^\W*|[.!?,] |\b(?:please|can|to) )(?:e-?mail|mail|write|contact|reach|find|follow|visit) (?:to )?"
    r"(?:me|us|my|our|the author)\b|^\W*(?:by|source|visit|send|check out|read more|(?:for )?more)\b"
    r"|\b(?:comments|feedback|(?:my|more|other) stories|(?:originally|also|first) posted|copyright"
    r"|unsubscribe|mailing list|my (?:e-?mail|address|site|website|blog) is)\b",
    re.IGNORECASE,
)
TITLE = re.compile(r"^(?:Story )?(Title|Subject): *(\S.*)", re.IGNORECASE | re.MULTILINE)
# Lines of "Name: value", each perhaps folded, after the line that opens a message in a mailbox.
HEADERS = re.compile(r"\s*+(?:From \S+ .*\d{4}\n)?((?:[A-Za-z][\w-]{0,40}:.*\n(?:[ \t]+\S.*\n)*+){2,}+)")
WRITTEN_BY_SOFTWARE = re.compile(
    r"^(?:Path|Newsgroups|Message-ID|Received|Return-Path|MIME-Version|Content-Type|Xref|NNTP-[\w-]+"
    r"|Archive-name|Followup-To|X-[\w-]+):",
    re.IGNORECASE | re.MULTILINE,
)
SENDER = re.compile(r"^From:.*\w@\w", re.IGNORECASE | re.MULTILINE)
ENCODED = re.compile(
    r"^Content-T(?:ype: *multipart|ransfer-Encoding: *(?:quoted|base64))", re.IGNORECASE | re.MULTILINE
)
MOST_FORWARDS = 5
SIGNATURE = re.compile(r"\n(--( )?|_{20,})\n(?!\n)")
SIGNATURE_LINES, SIGNATURE_LENGTH = 10, 700


def gives_address(line: str) -> bool:
    return bool(ADDRESS.search(line) and (len(line.split()) <= 5 or INVITATION.search(line)))


def title_cut(scraped: str, tidied: str) -> str:
    """The title in a header that is gone. A post's subject will do if it has no other."""
    from email import policy

    cut = {found[1].lower(): found[2].strip() for found in TITLE.finditer(scraped) if found[0] not in tidied}
    return str(policy.default.header_factory("subject", cut.get("title") or cut.get("subject", "")))


def without_headers(text: str) -> str:
    """A story told in letters keeps them: theirs were not written by software, and they come again."""
    for _ in range(MOST_FORWARDS):
        if not (found := HEADERS.match(text)):
            break
        headers, body = found[1], text[found.end() :]
        if not (WRITTEN_BY_SOFTWARE.search(headers) or (SENDER.search(headers) and not SENDER.search(body))):
            break
        text = (_decoded(headers, body) if ENCODED.search(headers) else body).lstrip("\n")
    return text


def _decoded(headers: str, body: str) -> str:
    from email import message_from_bytes, policy

    message = message_from_bytes((headers + body).encode(errors="replace"), policy=policy.default)
    with suppress(LookupError, ValueError, AttributeError):  # an unknown charset, or parts that are missing
        if part := message.get_body(("plain", "html")):
            data = part.get_payload(decode=True)
            assert isinstance(data, bytes)
            return data.decode(part.get_content_charset("utf-8"), "replace").replace("\r\n", "\n")
    return body


def without_signature(text: str) -> str:
    """Dashes may also be a scene break, so they need their customary space, or an address under them."""
    for found in SIGNATURE.finditer(text, max(0, len(text) - SIGNATURE_LENGTH)):
        rest = text[found.end() :].strip()
        lines, parts_scenes = rest.split("\n"), found[0].rstrip("\n") + "\n" in text[: found.start()]
        is_customary = found[2] and not parts_scenes and all(0 < len(line) < 80 for line in lines)
        if len(lines) <= SIGNATURE_LINES and (is_customary or not rest or any(map(gives_address, lines))):
            return text[: found.start()]
    return text
