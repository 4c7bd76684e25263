"""Scripted judges. They prove the plumbing, and nothing about any model's accuracy."""

import json
import re
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from inspect_ai.model import ModelOutput, get_model

from transect_site import Spec

from support import Agent, usage

SPEC = Spec(
    name="letters",
    context="A spelling test.",
    phases=[{"label": x, "description": f"Says {x}."} for x in "ABC"],
    subagent_labels=["A", "B"],
)
REFUSE = object()


def spelling(letters):
    """An agent whose turns say these letters, where a dot is an empty turn."""
    lead = Agent()
    for letter in letters:
        lead.says("" if letter == "." else f"letter {letter}")
    return lead


def turns_in(prompt):
    return {int(n): rest for n, rest in re.findall(r"^TURN (\d+)\n(.*)", prompt, re.MULTILINE)}


def phases_in(prompt):
    found = re.findall(
        r'^PHASE (\d+): turns (\d+) to (\d+), labelled "(\w+)"', prompt, re.MULTILINE
    )
    return [(int(n), int(start), int(end), label) for n, start, end, label in found]


def verdict(label, confidence=0.9, **fields):
    return {
        **fields,
        "explanation": f"It looks like {label}.",
        "label": label,
        "confidence": confidence,
    }


def segments(labels, confidence=0.9):
    return {"segments": [verdict(x, confidence, start=n, end=n) for n, x in labels.items()]}


def by_the_letter(purpose, prompt):
    """Label each turn with the letter that it says, and as a verifier agree."""
    if purpose == "narrate":
        told = {"summary": "A summary.", "groups": []}
        return {
            "phases": [
                {"phase": p[0], "headline": f"About {p[3]}", **told} for p in phases_in(prompt)
            ]
        }
    if task := re.search(r"^\[INSTRUCTIONS\] .*(\w)$", prompt, re.MULTILINE):
        return verdict(task[1])
    if purpose == "verify":
        return {"reviews": [verdict(label, phase=n) for n, _, _, label in phases_in(prompt)]}
    return segments(
        {n: line[-1] if line[-1] in "ABC" else "A" for n, line in turns_in(prompt).items()}
    )


class Judge:
    """An Inspect model that answers by a function of the prompt, for each purpose given."""

    def __init__(self, name="judge", **scripts):
        self.prompts = {"classify": [], "verify": [], "narrate": []}
        self.scripts = scripts
        self.model = get_model(f"mockllm/{name}", custom_outputs=self.reply, memoize=False)

    async def reply(self, messages, tools, tool_choice, config):
        purpose, prompt = config.response_schema.name, "\n".join(m.text for m in messages)
        self.prompts[purpose].append(prompt)
        answer = self.scripts[purpose](prompt) if purpose in self.scripts else None
        answer = await answer if hasattr(answer, "__await__") else answer
        answer = by_the_letter(purpose, prompt) if answer is None else answer
        if answer is REFUSE:
            output = ModelOutput.from_content("m", "I cannot help.", "content_filter")
        else:
            output = ModelOutput.from_content(
                "m", answer if isinstance(answer, str) else json.dumps(answer)
            )
        return output.model_copy(update={"usage": usage(100, 10)})


class Server(ThreadingHTTPServer):
    """An OpenAI-compatible endpoint on loopback. `fault` may replace any answer."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.fault = lambda model, purpose, prompt: None
        self.answered = Counter()
        self.requests = self.in_flight = self.most_in_flight = 0
        self.lock = threading.Lock()
        self.environment = {
            "LAB_API_KEY": "none",
            "LAB_BASE_URL": f"http://127.0.0.1:{self.server_port}/v1",
        }

    def handle_error(self, request, client_address):
        """A client that was killed, or timed out, leaves its connection broken."""


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        purpose = body["response_format"]["json_schema"]["name"]
        prompt = "\n".join(message["content"] for message in body["messages"])
        with server.lock:
            server.requests += 1
            server.in_flight += 1
            server.most_in_flight = max(server.most_in_flight, server.in_flight)
        fault = server.fault(body["model"], purpose, prompt)
        with server.lock:
            server.in_flight -= 1
            server.answered[body["model"], prompt] += not isinstance(fault, int)
        if isinstance(fault, int):
            return self.send(fault, {"error": {"message": f"status {fault}", "type": "test"}})
        text = fault or json.dumps(by_the_letter(purpose, prompt))
        said = {"content": None, "refusal": "No."} if fault is REFUSE else {"content": text}
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", **said}}
        used = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
        reply = {"id": "x", "object": "chat.completion", "created": 0, "model": body["model"]}
        return self.send(200, {**reply, "choices": [choice], "usage": used})

    def send(self, status, body):
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.send_header("Retry-After", "0")
        self.end_headers()
        self.wfile.write(data)
