"""Requests and responses in the formats of OpenAI's, Anthropic's and Google's APIs."""

from enum import Enum, auto
from typing import NamedTuple

INPUT_TOKENS, OUTPUT_TOKENS = 100, 10


class Fault(Enum):
    REFUSAL = auto()
    CUT_OFF = auto()
    TOO_LONG = auto()
    NO_SCHEMAS = auto()
    TOO_MANY_MAX_TOKENS = auto()


class Request(NamedTuple):
    model: str
    prompt: str
    schema: dict | None
    max_tokens: int | None
    body: dict


class OpenAIChat:
    errors = {
        Fault.TOO_LONG: "This model's maximum context length is 128000 tokens.",
        Fault.NO_SCHEMAS: "'response_format' of type 'json_schema' is not supported.",
        Fault.TOO_MANY_MAX_TOKENS: "max_tokens is too large. This model supports at most 4096.",
    }

    def read(self, path, body):
        return Request(
            body["model"],
            "\n".join(message["content"] for message in body["messages"]),
            body.get("response_format", {}).get("json_schema", {}).get("schema"),
            body.get("max_completion_tokens") or body.get("max_tokens"),
            body,
        )

    def error(self, status, message, fault):
        code = "context_length_exceeded" if fault is Fault.TOO_LONG else None
        kind = "rate_limit_error" if status == 429 else "invalid_request_error"
        return {"error": {"message": message, "type": kind, "param": None, "code": code}}

    def reply(self, request, text, fault):
        said = {"content": None, "refusal": "No."} if fault is Fault.REFUSAL else {"content": text}
        choice = {
            "index": 0,
            "finish_reason": "length" if fault is Fault.CUT_OFF else "stop",
            "message": {"role": "assistant", **said},
        }
        return {
            "id": "chatcmpl-1",
            "object": "chat.completion",
            "created": 0,
            "model": request.model,
            "choices": [choice],
            "usage": {
                "prompt_tokens": INPUT_TOKENS,
                "completion_tokens": OUTPUT_TOKENS,
                "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
            },
        }


class OpenAIResponses(OpenAIChat):
    errors = OpenAIChat.errors | {
        Fault.TOO_LONG: "Your input exceeds the context window of this model.",
        Fault.NO_SCHEMAS: "'text.format' of type 'json_schema' is not supported.",
    }

    def read(self, path, body):
        prompt = body["input"]
        if not isinstance(prompt, str):
            prompt = "\n".join(part["text"] for item in prompt for part in item["content"])
        schema = body.get("text", {}).get("format", {}).get("schema")
        return Request(body["model"], prompt, schema, body.get("max_output_tokens"), body)

    def reply(self, request, text, fault):
        status = "incomplete" if fault is Fault.CUT_OFF else "completed"
        part = {"type": "output_text", "text": text, "annotations": []}
        if fault is Fault.REFUSAL:
            part = {"type": "refusal", "refusal": "No."}
        message = {"id": "msg_1", "type": "message", "role": "assistant", "status": status}
        # A reasoning model can spend its whole allowance before it writes a word.
        output = [{"id": "rs_1", "type": "reasoning", "summary": []}]
        if fault is not Fault.CUT_OFF:
            output.append({**message, "content": [part]})
        return {
            "id": "resp_1",
            "object": "response",
            "created_at": 0,
            "model": request.model,
            "status": status,
            "incomplete_details": {"reason": "max_output_tokens"}
            if fault is Fault.CUT_OFF
            else None,
            "output": output,
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": [],
            "usage": {
                "input_tokens": INPUT_TOKENS,
                "input_tokens_details": {"cached_tokens": 0},
                "output_tokens": OUTPUT_TOKENS,
                "output_tokens_details": {"reasoning_tokens": 4},
                "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
            },
        }


class Anthropic:
    errors = {
        Fault.TOO_LONG: "prompt is too long: 215000 tokens > 200000 maximum",
        Fault.NO_SCHEMAS: "This model does not support output format.",
    }

    def read(self, path, body):
        texts = [block["text"] for block in body["system"]]
        for content in (message["content"] for message in body["messages"]):
            texts += [content] if isinstance(content, str) else [block["text"] for block in content]
        form = body.get("output_format") or body.get("output_config", {}).get("format", {})
        return Request(
            body["model"], "\n".join(texts), form.get("schema"), body["max_tokens"], body
        )

    def error(self, status, message, fault):
        kind = "rate_limit_error" if status == 429 else "invalid_request_error"
        return {"type": "error", "error": {"type": kind, "message": message}}

    def reply(self, request, text, fault):
        stop = {Fault.REFUSAL: "refusal", Fault.CUT_OFF: "max_tokens"}.get(fault, "end_turn")
        message = {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": request.model,
            "content": [] if fault is Fault.REFUSAL else [{"type": "text", "text": text}],
            "stop_reason": stop,
            "stop_sequence": None,
            "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS},
        }
        return list(self.events(message)) if request.body.get("stream") else message

    def events(self, message):
        yield {"type": "message_start", "message": message | {"content": [], "stop_reason": None}}
        for index, block in enumerate(message["content"]):
            delta = {"type": "text_delta", "text": block["text"]}
            empty = block | {"text": ""}
            yield {"type": "content_block_start", "index": index, "content_block": empty}
            yield {"type": "content_block_delta", "index": index, "delta": delta}
            yield {"type": "content_block_stop", "index": index}
        end = {"stop_reason": message["stop_reason"], "stop_sequence": None}
        yield {"type": "message_delta", "delta": end, "usage": {"output_tokens": OUTPUT_TOKENS}}
        yield {"type": "message_stop"}


class Google:
    errors = {
        Fault.TOO_LONG: "The input token count exceeds the maximum number of tokens allowed.",
        Fault.NO_SCHEMAS: "JSON mode is not enabled for this model",
    }

    def read(self, path, body):
        contents, config = [body["systemInstruction"], *body["contents"]], body["generationConfig"]
        return Request(
            path.rpartition("/")[2].removesuffix(":generateContent"),
            "\n".join(part["text"] for content in contents for part in content["parts"]),
            config.get("responseJsonSchema"),
            config.get("maxOutputTokens"),
            body,
        )

    def error(self, status, message, fault):
        name = "RESOURCE_EXHAUSTED" if status == 429 else "INVALID_ARGUMENT"
        return {"error": {"code": status, "message": message, "status": name}}

    def reply(self, request, text, fault):
        usage = {"promptTokenCount": INPUT_TOKENS, "totalTokenCount": INPUT_TOKENS}
        if fault is Fault.REFUSAL:
            return {"promptFeedback": {"blockReason": "SAFETY"}, "usageMetadata": usage}
        usage["candidatesTokenCount"] = OUTPUT_TOKENS
        usage["totalTokenCount"] += OUTPUT_TOKENS
        candidate = {
            "index": 0,
            "content": {"role": "model", "parts": [{"text": text}]},
            "finishReason": "MAX_TOKENS" if fault is Fault.CUT_OFF else "STOP",
        }
        return {"candidates": [candidate], "usageMetadata": usage, "modelVersion": request.model}


def api_at(path):
    endings = {
        "/chat/completions": OpenAIChat,
        "/responses": OpenAIResponses,
        "/messages": Anthropic,
        ":generateContent": Google,
    }
    return next(api() for ending, api in endings.items() if path.endswith(ending))


def respond(api, request, answer, fault):
    """A response's status and body, which for a stream is a list of events.

    A fault is a `Fault`, an HTTP status, or text to say in place of the answer.
    """
    if isinstance(fault, int):
        return fault, api.error(fault, f"status {fault}", None)
    if fault in api.errors:
        return 400, api.error(400, api.errors[fault], fault)
    text = fault if isinstance(fault, str) else answer
    return 200, api.reply(request, text[:20] if fault is Fault.CUT_OFF else text, fault)
