"""The exports of chat applications. The manual's table is written from these entries."""

import re
from functools import lru_cache

from rejoinder.formats.chats.export_paths import AppExport
from rejoinder.rows.records import Json

# ChatGPT marks citations and widgets with private characters. An entity stands in a sentence for its name.
WIDGET = re.compile(
    r'\ue200(?:entity\ue202\["[^"]*",\s*"([^"]*)")[^\ue200\ue201]*\ue201'
    r"| ?\ue200(?!entity)[^\ue200\ue201]*\ue201"
    r"| ?【[\d:]+†[^【】]*】|[\ue203\ue204\ue206]"
)
DISCORD_NOTICES = (
    *("Pinned a message.", "Joined the server.", "Started a thread.", "Started a call that lasted"),
    *("Added a recipient.", "Removed a recipient.", "Left the group.", "Changed the channel "),
)

APPS = (
    AppExport(
        "ChatGPT",
        "`conversations.json`, or the whole zip. The branch that was on the screen, without thoughts, "
        "tool use or citation marks.",
        keys="mapping",
        messages="mapping.*",
        each={
            "id": "id",
            "parent": "parent",
            "role": "message.author.role",
            "content": "message.content.parts",
        },
        left_out={
            "reasoning": "message.content.content_type == 'thoughts' || message.channel == 'analysis'"
            " || message.content.content_type == 'reasoning_recap'",
            "tool use": "message.author.role == 'tool' || not_null(message.recipient, 'all') != 'all'",
            "hidden turns": "message.metadata.is_visually_hidden_from_conversation",
        },
        last="current_node",
        tags={"id": "conversation_id || id", "title": "title", "model": "default_model_slug"},
        joins="\n\n",
        mend=lambda text: WIDGET.sub(r"\1", text),
    ),
    AppExport(
        "Claude",
        "`conversations.json`, or the whole zip. The newest branch, with pasted text, "
        "and without thinking or tool use.",
        keys="chat_messages",
        messages="chat_messages",
        each={
            "id": "uuid",
            "parent": "parent_message_uuid",
            "role": "sender || role",
            "content": "[attachments[].extracted_content, content || text]",
        },
        last="current_leaf_message_uuid",
        tags={"id": "uuid", "title": "name", "model": "model"},
        joins="\n\n",
    ),
    *(
        AppExport(
            "Open WebUI",
            "One chat or all of them. The branch that was on the screen, and the chat's system prompt.",
            keys=key,
            messages=f"{chat}.history.messages.* || {chat}.messages",
            each={
                "id": "id",
                "parent": "parentId",
                "role": "role",
                "content": "content || output[?type == 'message'].content",
            },
            last=f"{chat}.history.currentId",
            system=f"{chat}.params.system || {chat}.system",
            tags={"id": "id", "title": "title", "model": f"{chat}.models[0]", "tags": "meta.tags || `null`"},
        )
        for key, chat in (("chat", "chat"), ("history models", "@"))
    ),
    AppExport(
        "Google AI Studio",
        "A saved prompt, with or without a file extension. Thoughts are left out.",
        keys="chunkedPrompt",
        messages="chunkedPrompt.chunks",
        each={"role": "role", "content": "text || parts[?text]"},
        left_out={"reasoning": "isThought"},
        system="systemInstruction.text || systemInstruction.parts",
        tags={"model": "runSettings.model"},
        joins="\n\n",
    ),
    AppExport(
        "Agnai",
        "The scenario becomes the system message. Out-of-character turns are left out.",
        keys="messages.msg greeting",
        messages="messages",
        each={"role": "userId && 'user' || 'assistant'", "name": "handle || name", "content": "msg"},
        left_out={"hidden turns": "ooc"},
        system="scenario",
    ),
    AppExport(
        "RisuAI",
        "One chat or all of a character's. Disabled turns and comments are left out.",
        within="data",
        keys="message",
        messages="(message[0].data != `null` || message == `[]`) && message",
        each={"role": "role", "name": "name", "voice": "role == 'char' && saying", "content": "data"},
        left_out={"hidden turns": "disabled == `true` || isComment"},
        tags={"title": "name"},
    ),
    AppExport(
        "KoboldAI Lite",
        "A save in instruct or chat mode. Its memory becomes the system message.",
        keys="gamestarted prompt actions",
        messages="join('', [prompt, actions][])",
        system="memory",
        labels={"user": "savedsettings.chatname", "assistant": "savedsettings.chatopponent"},
    ),
    AppExport(
        "Character.AI",
        "A dump by CAI Tools. Each history is a conversation.",
        within="histories.histories",
        keys="msgs",
        messages="(msgs[0].src || msgs == `[]`) && msgs",
        each={"role": "src.is_human && 'user' || 'assistant'", "name": "src.name", "content": "text"},
        left_out={"other swipes": "is_alternative"},
        tags={"id": "external_id"},
    ),
    AppExport(
        "Discord",
        "DiscordChatExporter's JSON. A channel is a conversation, a bot is the assistant, "
        "and notices are left out.",
        keys="channel messages",
        messages="(messages[0].author.name || messages == `[]`) && messages",
        each={
            "role": "author.isBot && 'assistant' || `null`",
            "name": "author.nickname || author.name",
            "content": "content",
        },
        left_out={
            "notices": "type && !contains(['Default', 'Reply', 'ChatInputCommand', '20'], to_string(type))"
        },
        tags={"title": "channel.name"},
        joins="\n",
    ),
    AppExport(
        "Discord",
        "Its CSV, in which a bot is known by the `#` in its name.",
        keys="messages.AuthorID messages.Author messages.Content",
        messages="messages",
        each={
            "role": "contains(Author, '#') && 'assistant' || `null`",
            "name": "Author",
            "content": "Content",
        },
        left_out={"notices": " || ".join(f"starts_with(Content, '{words}')" for words in DISCORD_NOTICES)},
        joins="\n",
    ),
    AppExport(
        "Telegram",
        "`result.json`, for a chat or a whole account. Notices and forwarded messages are left out.",
        within="chats.list",
        keys="type messages messages.type messages.date",
        messages="messages",
        each={
            "name": "from || from_id",
            "content": "join('', map(&not_null(text, @), to_array(text || '')))",
        },
        left_out={"notices": "type != 'message'", "forwarded messages": "forwarded_from"},
        tags={"id": "id", "title": "name"},
        joins="\n",
    ),
)


def exports_like(row: Json) -> tuple[AppExport, ...]:
    """Those whose keys the row has."""
    listed = row.get("messages")
    first = listed[0] if type(listed) is list and listed else None
    return _with_keys(tuple(row), tuple(first) if type(first) is dict else ())


@lru_cache(1024)  # this is asked of every row
def _with_keys(of_row: tuple[str, ...], of_message: tuple[str, ...]) -> tuple[AppExport, ...]:
    keys = {*of_row, *(f"messages.{key}" for key in of_message)}
    return tuple(app for app in APPS if keys.issuperset(app.keys.split()))
