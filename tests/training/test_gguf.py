"""A model that was pretrained here, in llama.cpp itself."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from helpers import chat

from rejoinder.models.checkpoint import Checkpoint
from rejoinder.models.model import Sampling

TEXT = "Zoë’s 1234 boats  don't\n\n\tsink: 中文 🙂 (User) — I'LL go!"


def llama(program, *arguments):
    if not shutil.which(program):
        pytest.skip("llama.cpp is not installed")
    command = [program, "-m", "out/model.gguf", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, check=True, stdin=subprocess.DEVNULL).stdout


@pytest.mark.parametrize("kind", ["q8_0", "bf16"])
def test_llama_cpp_tokenises_alike(tiny, cli, kind):
    cli("gguf", "--checkpoint", tiny.model, "--type", kind, "-o", "out")
    renderer, messages = (
        Checkpoint(tiny.model).renderer,
        chat(TEXT, "The miller sold a boat.", TEXT)["messages"],
    )
    ids = llama("llama-tokenize", "--ids", "--no-escape", "-p", renderer.text(messages, asking=True))
    assert json.loads(ids.splitlines()[-1]) == renderer.render(messages).ids


def test_llama_cpp_gives_the_same_reply(tiny, cli):
    cli("gguf", "--checkpoint", tiny.model, "--type", "f32", "-o", "out")
    model, messages = Checkpoint(tiny.model), chat("Her brother mended")["messages"]
    (reply,) = model.generate([messages], Sampling(0, max_tokens=20), [0])
    # llama-completion would do, but it may exit before it has printed all that it said.
    said = llama("llama-simple", "-n", 20, model.renderer.text(messages, asking=True))
    assert said.decode().partition("Assistant:")[2].strip() == reply.text


def test_the_modelfile_has_the_template_and_no_penalty(tiny, cli):
    cli("gguf", "--checkpoint", tiny.model, "-o", "out")
    text = Path("out/Modelfile").read_text()
    assert text.startswith("FROM ./model.gguf\nPARAMETER num_ctx 96\n")
    assert "PARAMETER repeat_penalty 1.0\n" in text
    assert text.endswith('Assistant: {{ .Content }}<|end|>\n{{ end }}{{ end }}Assistant:"""\n')


def test_another_layout_is_sent_to_llama_cpps_converter(tiny, cli):
    config = Path(shutil.copytree(tiny.model, "other"), "config.json")
    config.write_text(config.read_text().replace('"llama"', '"mistral"'))
    assert "convert_hf_to_gguf.py" in cli("gguf", "--checkpoint", "other", "-o", "out", status=1).stderr
    assert not Path("out").exists()
