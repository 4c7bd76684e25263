"""What `decision_phases` would ask of each judge."""

import math
from collections.abc import Iterator

from transect_site.judging.estimate import Cost
from transect_site.judging.judges import Judges, Session
from transect_site.questions.phases.narration import PHASES_PER_CALL
from transect_site.questions.phases.prompts import Brief
from transect_site.questions.phases.verification import spot_check_count
from transect_site.run import Run
from transect_site.spec import Spec

_SCANNER = "decision_phases"

# How many phases there will be, and how many doubtful, is known only after judging.
_TURNS_PER_PHASE = 4
_DOUBTFUL_SHARE = 0.25
_TOKENS_PER_VERDICT = 60
_TOKENS_PER_NARRATIVE = 130


def phase_costs(run: Run, spec: Spec, judges: Judges) -> Iterator[Cost]:
    brief, session = Brief(run, spec, judges), Session(judges, run.transcript_id)
    settings = judges.settings
    for member in settings.members:
        due = [
            (turns, request)
            for turns, request in ([] if member.is_rules else brief.chunks)
            if not session.is_kept(member, request)
        ]
        verdicts = sum(math.ceil(len(turns) / _TURNS_PER_PHASE) for turns, _ in due)
        given = sum(request.tokens for _, request in due)
        yield Cost(
            _SCANNER, "classify", member.model, len(due), given, verdicts * _TOKENS_PER_VERDICT
        )
    phases = math.ceil(len(brief.digests) / _TURNS_PER_PHASE)
    one_pass = sum(request.tokens for _, request in brief.chunks)
    if settings.verifier and phases:
        spot_checks = spot_check_count(phases, settings.verify_sample)
        reviewed = min(phases, round(phases * _DOUBTFUL_SHARE) + spot_checks)
        calls, given = math.ceil(reviewed / settings.verify_chunk), one_pass * reviewed // phases
        yield Cost(
            _SCANNER, "verify", settings.verifier, calls, given, reviewed * _TOKENS_PER_VERDICT
        )
    if settings.first_model and settings.narrate:
        calls, written = math.ceil(phases / PHASES_PER_CALL), phases * _TOKENS_PER_NARRATIVE
        yield Cost(_SCANNER, "narrate", settings.first_model, calls, one_pass, written)
