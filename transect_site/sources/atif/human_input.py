"""Telling a person's steps from the harness's, since ATIF gives both the source `user`."""

from transect_site.sources.atif.schema import AtifStep

# These agents have no way for a person to speak once they have started.
_UNATTENDED = ("terminus", "swe-agent")
_HARNESS = (
    # Claude Code
    "<local-command-",
    "<system-reminder>",
    "<task-notification>",
    "Base directory for this skill:",
    "Caveat: The messages below",
    "Stop hook feedback:",
    "This session is being continued from",
    # Codex
    "# AGENTS.md instructions",
    "<environment_context>",
    "<skill>",
    "<subagent_notification>",
    "<turn_aborted>",
    "<user_instructions>",
    # OpenClaw
    "[Inter-session message]",
    "Read HEARTBEAT.md",
    # OpenHands and mini-swe-agent
    "Please continue working on the task",
    "Please continue on whatever approach",
    "<returncode>",
    "Please always provide EXACTLY ONE action",
)


def is_unattended(agent: str) -> bool:
    return agent.startswith(_UNATTENDED)


def is_from_harness(step: AtifStep) -> bool:
    return not step.message or step.text.lstrip().startswith(_HARNESS)
