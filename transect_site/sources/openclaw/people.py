"""Telling what people sent from what the harness put into the conversation."""

from transect_site.sources.openclaw.telemetry import Entry, session_kind, text_of

ANY_SESSION = "*"

_PREAMBLE = "Sender (untrusted metadata)"
_QUEUE = "[Queued messages"
_HARNESS = ("Read HEARTBEAT.md", "[Inter-session message]", "[Subagent Context]")


def _carries(text: str, sent: str) -> bool:
    """Whether a user message is the harness's rendering of what someone sent."""
    if text == sent:
        return True
    if not sent or text.startswith(_HARNESS):
        return False
    if text.startswith(_QUEUE):
        return f"{sent}\n" in f"{text}\n"
    return text.endswith((f"\n{sent}", f"] {sent}"))


def from_people(entries: list[Entry], inbound: list[Entry]) -> list[Entry]:
    """Pick out people's messages, in order.

    A `message.in` that is in no snapshot was still sent, so it stands in for its message.
    """
    waiting = list(inbound)
    found = []
    for entry in entries:
        if entry.message.get("role") != "user":
            continue
        text = text_of(entry.message).strip()
        carried = [sent for sent in waiting if _carries(text, sent.message["content"].strip())]
        for sent in carried if text.startswith(_QUEUE) else carried[:1]:
            waiting.remove(sent)
        if carried or (_PREAMBLE in text and not text.startswith(_HARNESS)):
            found.append(entry)
    unseen = [Entry({**e.message, "role": "user"}, ANY_SESSION, e.position) for e in waiting]
    return sorted([*found, *unseen], key=lambda entry: entry.position)


def task_prompt(entries: list[Entry], people: set[Entry]) -> Entry | None:
    """The message that set the work going, unless the log begins after it."""
    prompted = False
    for entry in entries:
        if entry.message.get("role") == "user":
            scheduled = session_kind(entry.session) == "cron"
            if entry in people or not (scheduled or text_of(entry.message).startswith(_HARNESS)):
                return entry
            prompted = True
        elif entry.message.get("role") == "compactionSummary" or not prompted:
            return None
    return None
