"""Ollama's Modelfile: the chat template in Go's language, and sampling as Rejoinder's defaults have it."""

from itertools import pairwise
from string import Template

from rejoinder.models.model import Sampling
from rejoinder.models.rendering import Renderer
from rejoinder.rows.records import Message

CONTEXT = 8192  # Ollama's own default is shorter than many chats, and it drops old turns in silence
SLOT = "\ue000"
GO_TEMPLATE = Template(
    "{{ if .System }}$system{{ else }}$bare{{ end }}{{ range .Messages }}"
    '{{ if eq .Role "user" }}$user{{ else if eq .Role "assistant" }}$assistant{{ end }}{{ end }}$prompt'
)


def modelfile(weights: str, renderer: Renderer, context: int) -> str:
    parameters = {
        "num_ctx": min(context, CONTEXT),
        "temperature": Sampling.temperature,
        "top_k": Sampling.top_k,
        "top_p": Sampling.top_p,
        "repeat_penalty": 1.0,
    }
    lines = [f"FROM ./{weights}", *(f"PARAMETER {name} {value}" for name, value in parameters.items())]
    if template := _go_template(renderer):
        lines.append(f'TEMPLATE """{template}"""')
    return "\n".join(lines) + "\n"


def _go_template(renderer: Renderer) -> str | None:
    """Made from what each message adds to a chat. None if the template does more than add."""
    chat: list[Message] = [
        {"role": role, "content": SLOT} for role in ("system", "user", "assistant", "user")
    ]
    texts = [renderer.text(chat[:count], asking=False) for count in (1, 2, 3, 4)]
    texts.append(renderer.text(chat, asking=True))
    user, assistant, again, prompt = (longer.removeprefix(text) for text, longer in pairwise(texts))
    bare = renderer.text(chat[1:2], asking=False)
    only_adds = texts[-1] == texts[0] + user + assistant + again + prompt and user == again
    if not only_adds or not bare.endswith(user) or any(mark in texts[-1] + bare for mark in ("{", '"')):
        return None
    return GO_TEMPLATE.substitute(
        system=texts[0].replace(SLOT, "{{ .System }}"),
        bare=bare.removesuffix(user),
        user=user.replace(SLOT, "{{ .Content }}"),
        assistant=assistant.replace(SLOT, "{{ .Content }}"),
        prompt=prompt.rstrip(" "),
    )
