"""The headers and the signature of a story that was posted by mail or to Usenet."""

import re
from contextlib import suppress

ADDRESS = re.compile(r"\w@[\w-]+\.[a-z]|https?://\w|\bwww\.\w| at \w+ dot (?:com|net|org)\b", re.IGNORECASE)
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
        is_customary = found[2] and "\n\n" not in rest and all(len(line) < 80 for line in rest.split("\n"))
        if rest.count("\n") < SIGNATURE_LINES and (is_customary or ADDRESS.search(rest)):
            return text[: found.start()]
    return text
