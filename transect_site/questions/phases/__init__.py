"""`decision_phases`: digest, classify, vote, verify, merge, narrate."""

from inspect_scout import Result, Scanner, Transcript, scanner

from transect_site.judging.judges import Judges, Session
from transect_site.questions.phases.classification import classify
from transect_site.questions.phases.narration import narrate
from transect_site.questions.phases.prompts import Brief
from transect_site.questions.phases.stretches import assemble, decide_turns, phase_rows
from transect_site.questions.phases.verification import verify
from transect_site.scout.definitions import definitions
from transect_site.scout.transcripts import as_result, run_of, whole_run
from transect_site.spec import Spec
from transect_site.tables.run_tables import Tables


@scanner(loader=whole_run(), name="decision_phases")
def phase_scanner(spec: Spec, judges: Judges) -> Scanner[Transcript]:
    """Divide the orchestrator's turns into labelled phases."""

    async def scan(transcript: Transcript) -> Result:
        run = run_of(transcript)
        brief, session = Brief(run, spec, judges), Session(judges, run.transcript_id)
        votes = await classify(brief, session)
        decided = decide_turns(brief, votes)
        decided, reviews = await verify(brief, session, decided)
        turns, stretches = assemble(brief, decided)
        stories = await narrate(brief, session, stretches)
        reviews = [
            r.model_copy(update={"phase_index": turns[r.turn_start or 0].phase_index})
            for r in reviews
        ]
        return as_result(
            Tables(
                phases=tuple(phase_rows(run, stretches, stories, reviews, votes)),
                phase_turns=tuple(turns),
                phase_turn_votes=tuple(votes),
                turn_groups=tuple(group for story in stories for group in story.groups),
                label_definitions=definitions(brief.vocabulary),
                verifier_reviews=tuple(reviews),
                judge_calls=session.calls,
            )
        )

    return scan
