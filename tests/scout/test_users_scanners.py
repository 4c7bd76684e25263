"""Scanners that were written for Scout alone, as layers."""

from itertools import permutations
from pathlib import Path

from inspect_ai.model import ModelOutput, get_model
from inspect_scout import Result, Scanner, Transcript, grep_scanner, llm_scanner, scanner

from transect_site import Layer, Spec, cohort_llm_scanner, reasoning_turns

from helpers import Agent, rows, usage
from judges import Judge, spelling, verdict


def counting(roles):
    @scanner(messages=list(roles))
    def messages() -> Scanner[Transcript]:
        async def scan(transcript: Transcript) -> Result:
            return Result(value=len(transcript.messages))

        return scan

    return messages()


def test_a_scanner_gets_its_messages_however_it_lists_the_roles(analysed):
    orders = list(permutations(["tool", "assistant", "user", "system"]))[::12]
    layers = [Layer(f"order{n}", scanner=counting(roles)) for n, roles in enumerate(orders)]
    frames = analysed(Agent().uses().says(), extra_layers=layers).layer_frames
    assert [rows(frames[layer.name], "value") for layer in layers] == [[4], [4]]


def test_a_scanner_runs_in_the_users_folder_without_its_scout_project(
    analysed, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    Path("words.txt").write_text("mine")
    Path("scout.yaml").write_text("no_such_key: 1")

    @scanner(messages="all")
    def reader() -> Scanner[Transcript]:
        async def scan(transcript: Transcript) -> Result:
            return Result(value=Path("words.txt").read_text())

        return scan

    results = analysed(Agent().says(), extra_layers=[Layer("read", scanner=reader())])
    assert rows(results.layer_frames["read"], "value") == ["mine"]
    assert Path.cwd() == tmp_path


def test_scouts_own_scanners_find_their_turns(analysed):
    prompts = []

    def reply(messages, *_):
        prompts.append(messages[-1].text)
        output = ModelOutput.from_content("m", "It says so in [M3].\n\nANSWER: yes")
        return output.model_copy(update={"usage": usage()})

    model = get_model("mockllm/scout", custom_outputs=reply, memoize=False)

    async def count_tokens(text):
        return len(text) // 4

    model.api.count_text_tokens = count_tokens  # Inspect's own counter downloads a tokenizer.
    layers = [
        Layer("asked", scanner=llm_scanner(question="Did it quit?", answer="boolean", model=model)),
        Layer("found", scanner=grep_scanner("give up")),
    ]
    frames = analysed(Agent().says("Trying.").says("I give up."), extra_layers=layers).layer_frames
    assert rows(frames["asked"], "turn", "value") == [(1, True)]
    assert rows(frames["found"], "turn", "value") == [(1, 1)]
    assert "I give up." in prompts[-1]


def test_a_scanner_that_returns_ours_keeps_its_own_loader(judged):
    @scanner(loader=reasoning_turns(batch=2))
    def in_pairs() -> Scanner[Transcript]:
        return cohort_llm_scanner("Which letter?", ["A", "B"], batch=True)

    judge = Judge(classify=lambda _: {"answers": [verdict("B", item=n) for n in (0, 1)]})
    layers = [Layer("pairs", in_pairs(), audit=True)]
    results = judged(spelling("ABAB"), judges=[judge], spec=Spec(name="x"), extra_layers=layers)
    assert rows(results.layer_frames["pairs"], "turn", "label") == [(n, "B") for n in range(4)]
    assert len(judge.prompts["classify"]) == 2
