# What the first release (aa90a6e) exports or documents, as read from its code. Never remove a line.

# Each module's `__all__`.
exports:
  transect_site: [Band, Component, Context, Item, Layer, Markdown, Marks, Problem, Run,
    Spans, Spec, Table, TransectError, TransectResults, TurnChart, cohort_llm_scanner,
    decision_phases, descramble, load, load_spec, reasoning_turns, reliability, render,
    run_items, run_of, scramble_spec, subagent_classification, transect]
  transect_site.analysis: [Summary, analyze]
  transect_site.cli: [TOPICS, main]
  transect_site.demo: [settings, write_finding, write_logs]
  transect_site.problems: [Code, Problem, TransectError]
  transect_site.reliability: [Agreement, Mean, Rate, cohen_kappa, cohort_agreement, half_width,
    mean_interval, unit_agreement, wilson_interval]
  transect_site.spec: [NONE_OF_THE_ABOVE, Category, Outcome, Phase, Rule, Spec, bundled_specs,
    label_key, load_spec]

# Names under `transect_site`. One with nothing listed need only exist. Parameters after `*` are
# keywords, and `=...` stands for a default that is no plain value.
python:
  Band:
    parameters: [label='label', disagreement=None, '*', title='', data=None]
    members: [data, disagreement, label, title]
  Component:
    parameters: [chart, '*', title='', data=..., wide=False]
    members: [chart, data, title, wide]
  Context:
    parameters: [run, spec, folder, _frames, results=..., tables=..., warnings=...]
    members: [folder, frame, frames, read_frames, results, run, spec, tables, transcript_id,
      warnings]
  Item:
    parameters: [text, fields=..., name='', said=None, tools=()]
    members: [fields, name, said, text, tools]
  Layer:
    parameters: [name, scanner=None, frame=None, section=None, tags=(), audit=False, title='']
    members: [audit, frame, heading, name, scanner, section, tag_groups, tags, title]
  Markdown:
    parameters: [text, caveat=False]
    members: [caveat, text]
  Marks:
    parameters: [text=None, label=None, '*', title='', data=None]
    members: [data, label, text, title]
  Problem:
    parameters: ['*', code, place, detail]
    members: [code, detail, of, place]
  Problem.of:
    parameters: [code, place, detail]
  Run:
    parameters: ['*', transcript_id, format, task=None, sample_id, epoch, model=None,
      agent=None, scores=(), error=None, limit=None, started=None, seconds=None, system_prompt=None,
      task_prompt=None, setup, peers=False, lanes, calls=(), messages=(), loose_tools=(),
      compactions=(), interventions=(), problems=()]
    members: [agent, calls, compactions, epoch, error, format, happenings, interventions,
      lane, lane_turns, lanes, limit, loose_tools, messages, model, peers, problems, sample_id,
      scores, seconds, setup, started, subagents, system_prompt, task, task_prompt, timed,
      transcript_id, turns]
  Spans:
    parameters: [start='turn_start', end='turn_end', label=None, text=None, '*', title='',
      data=None]
    members: [data, end, label, start, text, title]
  Spec:
    parameters: ['*', name=None, title=None, version=None, context='', phases=(), phase_ops_label=None,
      subagent_labels=(), outcome=None, sources=(), contributors=(), validation=None,
      developed_on=(), extra=...]
    members: [caption, context, contributors, developed_on, extra, has_rules, hash, name,
      outcome, phase_ops_label, phases, revises_silently, scrambled, sources, subagent_labels,
      title, validation, version]
  Spec.revises_silently:
    parameters: [self, earlier]
  Table:
    parameters: [columns=None, folded=False, '*', title='', data=None]
    members: [columns, data, folded, title]
  TransectError:
    parameters: [code, place, detail]
    members: []
  TransectResults:
    parameters: [project, _entries, problems=..., report=None]
    members: [frames, layer_frames, problems, project, report, run, turn_tags]
  TransectResults.frames:
    parameters: [self]
  TransectResults.run:
    parameters: [self, name]
  TurnChart:
    parameters: [value, cumulative=False, '*', title='', data=None]
    members: [cumulative, data, title, value]
  cohort_llm_scanner:
    parameters: [question, answer, judge_models=None, '*', batch=False, loader=None, cache=True,
      '**kwargs']
  decision_phases:
    parameters: [spec, judge_models, '*', cache=True, '**kwargs']
  descramble:
    parameters: [labels, names]
  load:
    parameters: [project='.', '*', family=None]
  load_spec:
    parameters: [source]
  reasoning_turns:
    parameters: [batch=1, context=0, '*', chars=None, every_turn=False]
  reliability: {}
  render:
    parameters: [results='.', '*', section_order=None, sensitivity=None, transcripts=None,
      redact=None, viewer=None]
  run_items:
    parameters: [items, batch=1, context=0]
  run_of:
    parameters: [transcript]
  scramble_spec:
    parameters: [spec, seed=0]
  subagent_classification:
    parameters: [spec, judge_models, '*', cache=True, '**kwargs']
  transect:
    parameters: [logs, spec=None, '*', project='.', family=None, sample=None, all_samples=False,
      epochs=None, judge_models=None, k_rolls=1, verify=None, verifier_model=None, verify_sample=None,
      fresh=False, diagnostic=False, scramble=False, extra_layers=(), without_layers=(),
      build=True, section_order=None, sensitivity=None, transcripts=None, redact=None,
      viewer=None, '**kwargs']
  analysis.Summary:
    parameters: [entries=..., reused=0, problems=..., costs=None, variants=...]
    members: [costs, entries, problems, reused, variants]
  analysis.analyze:
    parameters: [project, locations, settings, progress=..., confirm=...]
  cli.TOPICS: {}
  cli.main: {}
  demo.settings:
    parameters: []
  demo.write_finding:
    parameters: [project, entries]
  demo.write_logs:
    parameters: [folder, progress]
  problems.Code:
    members: [ATTACHMENT_MISSING, BUILD_FAILED, CACHE_NORMALISED, CALLS_REPLAYED, FILE_IN_THE_WAY,
      JUDGEMENTS_KEPT, JUDGEMENTS_SET_ASIDE, JUDGE_CALLS_FAILED, JUDGE_UNAVAILABLE, JUDGING_FAILED,
      JUDGING_MIXED, LABELS_INVALID, LABELS_UNCREDITED, LABELS_UNMATCHED, LAYER_FAILED,
      LAYER_INVALID, LAYER_SET_ASIDE, LAYER_WARNING, LOG_DAMAGED, LOG_EMPTY, LOG_INCOMPLETE,
      LOG_IS_POINTER, LOG_UNKNOWN, LOG_WITHOUT_TEXT, NOT_COMPARABLE, NOT_CONFIRMED, NO_MANIFEST,
      NO_PROJECT, NO_PUBLIC_ADDRESS, NO_RUNS, OVER_LIMIT, PATH_MISSING, PUBLISH_FAILED,
      REFERENCE_BROKEN, RELEASE_CHANGED, RUBRIC_TOO_LONG, RUBRIC_UNVERSIONED, RUN_MOVED,
      RUN_REPEATED, RUN_SUPERSEDED, SAMPLE_AMBIGUOUS, SAMPLE_RETRIED, SAMPLE_UNKNOWN,
      SCANNER_FAILED, SCORER_UNKNOWN, SCRAMBLE_LEAKS, SECRET_IN_ADDRESS, SESSION_UNKNOWN,
      SETTING_INVALID, SPEC_INVALID, STORE_DAMAGED, STORE_NEWER, SUBAGENT_MISSING, SUBAGENT_UNRECORDED,
      TOO_LARGE, USAGE_PARTIAL, VERSION_EXISTS, VERSION_UNKNOWN, consequence, level, remedy]
  problems.Problem: {}
  problems.TransectError: {}
  reliability.Agreement:
    parameters: [percent_agreement, alpha, ac1, n]
    members: [ac1, alpha, n, percent_agreement]
  reliability.Mean:
    parameters: [value, interval, n]
    members: [interval, n, of, value]
  reliability.Mean.of:
    parameters: [values]
  reliability.Rate:
    parameters: [count, total]
    members: [count, interval, of, total, value]
  reliability.Rate.of:
    parameters: [outcomes]
  reliability.cohen_kappa:
    parameters: [first, second]
  reliability.cohort_agreement:
    parameters: [votes, unit_col, label_col]
  reliability.half_width:
    parameters: [values]
  reliability.mean_interval:
    parameters: [values]
  reliability.unit_agreement:
    parameters: [units]
  reliability.wilson_interval:
    parameters: [successes, trials]
  run.Call:
    parameters: ['*', lane, session, lane_turn=None, model_turn=None, turn=None, order,
      time=None, event_id=None, kind, model, ended=None, usage=..., cache_in_input=False,
      prompt=None, reasoning='', text='', images=(), tools=(), error=None]
    members: [cache_in_input, ended, error, event_id, images, kind, lane, lane_turn, model,
      model_turn, order, place, prompt, reasoning, session, text, time, tools, turn, usage]
  run.CallKind: {}
  run.Channel: {}
  run.Compaction:
    parameters: ['*', lane, session, lane_turn=None, model_turn=None, turn=None, order,
      time=None, event_id=None, method, tokens_before=None, tokens_after=None, prompt=None,
      memory_warning=None, summary=None]
    members: [event_id, lane, lane_turn, memory_warning, method, model_turn, order, place,
      prompt, session, summary, time, tokens_after, tokens_before, turn]
  run.Image:
    parameters: ['*', media_type, base64]
    members: [base64, media_type]
  run.Intervention:
    parameters: ['*', lane, session, lane_turn=None, model_turn=None, turn=None, order,
      time=None, event_id=None, channel, content, images=()]
    members: [channel, content, event_id, images, lane, lane_turn, model_turn, order,
      place, session, time, turn]
  run.Lane:
    parameters: ['*', id, name, span_id=None, parent=None, depth=0, task=None, task_source=None,
      parent_turn=None, spawn_turn=None, end_turn=None, spawn_model_turn=None, end_model_turn=None,
      started=None, ended=None]
    members: [depth, end_model_turn, end_turn, ended, id, name, parent, parent_turn, span_id,
      spawn_model_turn, spawn_turn, started, task, task_source]
  run.LooseTool:
    parameters: ['*', lane, session, lane_turn=None, model_turn=None, turn=None, order,
      time=None, event_id=None, tool]
    members: [event_id, lane, lane_turn, model_turn, order, place, session, time, tool,
      turn]
  run.Message:
    parameters: ['*', lane, session, lane_turn=None, model_turn=None, turn=None, order,
      time=None, event_id=None, role, text, images=()]
    members: [event_id, images, lane, lane_turn, model_turn, order, place, role, session,
      text, time, turn]
  run.PLACE: {}
  run.Placed:
    parameters: ['*', lane, session, lane_turn=None, model_turn=None, turn=None, order,
      time=None, event_id=None]
    members: [event_id, lane, lane_turn, model_turn, order, place, session, time, turn]
  run.Run: {}
  run.Score:
    parameters: ['*', scorer, text, number=None, success=None, explanation=None]
    members: [explanation, number, scorer, success, text]
  run.ToolUse:
    parameters: ['*', name, arguments, result=None, images=(), error=None, spawned=()]
    members: [arguments, command, error, images, name, path, result, spawned]
  run.Usage:
    parameters: ['*', input_tokens=None, output_tokens=None, total_tokens=None, input_tokens_cache_read=None,
      input_tokens_cache_write=None, reasoning_tokens=None]
    members: [input_tokens, input_tokens_cache_read, input_tokens_cache_write, output_tokens,
      reasoning_tokens, total_tokens]
  sources.discovery: {}
  spec.Category:
    parameters: ['*', label, description='', match=()]
    members: [description, label, match]
  spec.NONE_OF_THE_ABOVE: {}
  spec.Outcome:
    parameters: ['*', scorer, threshold]
    members: [scorer, threshold]
  spec.Phase:
    parameters: ['*', label, description='', match=(), ops=False]
    members: [description, label, match, ops]
  spec.Rule:
    parameters: ['*', tool=None, arguments=None, text=None, priority=0]
    members: [arguments, priority, text, tool]
  spec.Spec: {}
  spec.bundled_specs:
    parameters: []
  spec.label_key:
    parameters: [label]
  spec.load_spec: {}
  store.door: {}
  layers.blocks.OfRows:
    parameters: ['*', title='', data=None]
    members: [data, title]
  sources.jsonl.Content:
    parameters: [size, sha256]
    members: [sha256, size]
  sources.jsonl.Record: {}
  sources.jsonl.measure:
    parameters: [path, sha256=None]
  sources.jsonl.open_unpacked:
    parameters: [path]
  sources.jsonl.read_bytes:
    parameters: [path]
  sources.jsonl.read_json:
    parameters: [path]
  sources.jsonl.read_records:
    parameters: [path, problems, parse=...]
  sources.jsonl.require_records:
    parameters: [path]
  sources.jsonl.unpacked_size:
    parameters: [path]
  sources.jsonl.version_of:
    parameters: [path]
  sources.rebuilding.MOST_TOKENS: {}
  sources.rebuilding.iso_time:
    parameters: [written]
  sources.rebuilding.model_call:
    parameters: [told, reply, model, usage=None, '**kwargs']
  sources.rebuilding.not_shown:
    parameters: [kind]
  sources.rebuilding.token_count:
    parameters: [value]
  sources.rebuilding.tool_arguments:
    parameters: [value]
  sources.rebuilding.usage:
    parameters: ['**kwargs']

# Each command's arguments, and what each flag takes.
commands:
  transect-site:
    arguments: []
    flags:
      --version: [nothing]
  transect-site report:
    arguments: [LOGS...]
    flags:
      --project: [a value]
      --spec: [a value]
      --family: [a value]
      --sample: [a value, multiple]
      --epochs: [a value]
      --layer: [a value, multiple]
      --no-layer: [a value, multiple]
      --strict: [nothing]
      --judge: [a value, multiple]
      --k-rolls: [a value]
      --verify: [nothing]
      --no-verify: [nothing]
      --verifier-model: [a value]
      --verify-sample: [a value]
      --set: [a value, multiple]
      --max-connections: [a value]
      --fresh: [nothing]
      --diagnostic: [nothing]
      --scramble: [nothing]
      --dry-run: [nothing]
      --yes: [nothing]
      -y: [nothing]
      --section-order: [a value]
      --sensitivity: [a value]
      --transcripts: [full, compact, excerpts]
      --redact: [a value, multiple]
      --viewer: [nothing]
      --no-viewer: [nothing]
      --open: [nothing]
  transect-site analyze:
    arguments: [LOGS...]
    flags:
      --project: [a value]
      --spec: [a value]
      --family: [a value]
      --sample: [a value, multiple]
      --epochs: [a value]
      --layer: [a value, multiple]
      --no-layer: [a value, multiple]
      --strict: [nothing]
      --judge: [a value, multiple]
      --k-rolls: [a value]
      --verify: [nothing]
      --no-verify: [nothing]
      --verifier-model: [a value]
      --verify-sample: [a value]
      --set: [a value, multiple]
      --max-connections: [a value]
      --fresh: [nothing]
      --diagnostic: [nothing]
      --scramble: [nothing]
      --dry-run: [nothing]
      --yes: [nothing]
      -y: [nothing]
  transect-site build:
    arguments: []
    flags:
      --project: [a value]
      --section-order: [a value]
      --sensitivity: [a value]
      --transcripts: [full, compact, excerpts]
      --redact: [a value, multiple]
      --viewer: [nothing]
      --no-viewer: [nothing]
      --open: [nothing]
  transect-site serve:
    arguments: []
    flags:
      --project: [a value]
      --port: [a value]
      --open: [nothing]
  transect-site init:
    arguments: []
    flags:
      --project: [a value]
      --spec: [a value]
  transect-site demo:
    arguments: []
    flags:
      --project: [a value]
      --open: [nothing]
  transect-site skills:
    arguments: []
    flags: {}
  transect-site skills install:
    arguments: []
    flags:
      --project: [a value]
  transect-site validate:
    arguments: [LABELS.csv]
    flags:
      --project: [a value]
      --labeller: [a value]
      --method: [a value]
      --family: [a value]
      --developed-on: [a value, multiple]
      --json: [nothing]
      --forget: [nothing]
  transect-site compare:
    arguments: ['[BEFORE]', '[AFTER]']
    flags:
      --project: [a value]
      --repeat: [a value]
      --list: [nothing]
  transect-site release:
    arguments: [VERSION]
    flags:
      --project: [a value]
      --url: [a value]
      --section-order: [a value]
      --sensitivity: [a value]
      --transcripts: [full, compact, excerpts]
      --redact: [a value, multiple]
  transect-site publish:
    arguments: []
    flags:
      --project: [a value]
      --remote: [a value]
      --branch: [a value]
  transect-site withdraw:
    arguments: [VERSION]
    flags:
      --project: [a value]
      --reason: [a value, required]
      --remote: [a value]
      --branch: [a value]
  transect-site bundle:
    arguments: [OUT.zip]
    flags:
      --project: [a value]
      --unreleased: [nothing]
      --replace: [nothing]
  transect-site verify:
    arguments: ['[PATH]', '[LOGS]...']
    flags:
      --project: [a value]
  transect-site figure:
    arguments: [RUN, OUT]
    flags:
      --project: [a value]
      --chart: [timeline, spend]
      --turns: [a value]
      --axis: [turn, model_turn, clock]
      --measure: [new_work, billable, turn_total, context]
      --by: [a value]
      --replace: [nothing]

# Each column's type in pandas.
tables:
  transcript_info: {run: string, transcript_id: string, sample_id: string, epoch: Int64,
    scan_id: string, schema_version: Int64, family: string, source_file: string, diagnostic: boolean,
    format: string, task: string, model: string, agent: string, scorer: string, score: string,
    score_value: Float64, success: boolean, outcome_rule: string, error: string, limit: string,
    started: 'datetime64[us, UTC]', seconds: Float64, turns: Int64, subagent_turns: Int64,
    turns_without_usage: Int64, subagents: Int64, compactions: Int64, interventions: Int64,
    longest_loop: Int64, loop_lane: string, loop_turn: Int64, system_prompt: string, task_prompt: string,
    setup: string, tool_calls: Int64, failed_tool_calls: Int64, context: Int64, new_work: Int64,
    billable: Int64, turn_total: Int64}
  token_timeline: {run: string, transcript_id: string, sample_id: string, epoch: Int64,
    scan_id: string, schema_version: Int64, kind: string, lane: string, session: string,
    lane_turn: Int64, turn: Int64, model_turn: Int64, agent_span_id: string, model: string,
    time: 'datetime64[us, UTC]', tool_calls: Int64, failed_tool_calls: Int64, input_tokens: Int64,
    output_tokens: Int64, total_tokens: Int64, input_tokens_cache_read: Int64, input_tokens_cache_write: Int64,
    reasoning_tokens: Int64, context: Int64, new_work: Int64, billable: Int64, turn_total: Int64}
  flushes: {run: string, transcript_id: string, sample_id: string, epoch: Int64, scan_id: string,
    schema_version: Int64, session: string, inferred: boolean, tokens_before: Int64, tokens_after: Int64,
    method: string, prompt: string, memory_warning: string, lane: string, lane_turn: Int64,
    model_turn: Int64, turn: Int64, time: 'datetime64[us, UTC]'}
  interventions: {run: string, transcript_id: string, sample_id: string, epoch: Int64,
    scan_id: string, schema_version: Int64, channel: string, content: string, lane: string,
    lane_turn: Int64, model_turn: Int64, turn: Int64, time: 'datetime64[us, UTC]'}
  lane_activity: {run: string, transcript_id: string, sample_id: string, epoch: Int64,
    scan_id: string, schema_version: Int64, lane_turn: Int64, agent_span_id: string, tool_calls: Int64,
    failed_tool_calls: Int64, tools: string, lane: string, model_turn: Int64, turn: Int64,
    time: 'datetime64[us, UTC]'}
  subagents: {run: string, transcript_id: string, sample_id: string, epoch: Int64, scan_id: string,
    schema_version: Int64, agent_span_id: string, lane: string, name: string, parent_lane: string,
    depth: Int64, spawn_turn: Int64, end_turn: Int64, turns: Int64, task: string, task_source: string,
    label: string, status: string, tool_calls: Int64, failed_tool_calls: Int64, context: Int64,
    new_work: Int64, billable: Int64, turn_total: Int64, label_source: string, confidence: Float64,
    confidence_pm: Float64, voted_label: string, voters: Int64, judge_agreement: Float64,
    disagreement: Float64, digest: string}
  phases: {run: string, transcript_id: string, sample_id: string, epoch: Int64, scan_id: string,
    schema_version: Int64, phase_index: Int64, phase: string, turn_start: Int64, turn_end: Int64,
    new_work_tokens: Int64, delegated_new_work_tokens: Int64, confidence: Float64, confidence_spread: Float64,
    judge_agreement: Float64, verifier_changed: boolean, verifier_reviews: Int64, headline: string,
    summary: string, narrative_source: string}
  phase_turns: {run: string, transcript_id: string, sample_id: string, epoch: Int64, scan_id: string,
    schema_version: Int64, turn: Int64, phase: string, phase_index: Int64, basis: string,
    label_source: string, confidence: Float64, confidence_pm: Float64, voted_label: string,
    voters: Int64, judge_agreement: Float64, disagreement: Float64, digest: string}
  phase_turn_votes: {run: string, transcript_id: string, sample_id: string, epoch: Int64,
    scan_id: string, schema_version: Int64, turn: Int64, phase: string, basis: string,
    model: string, roll: Int64, status: string, confidence: Float64, explanation: string,
    call_id: string}
  turn_groups: {run: string, transcript_id: string, sample_id: string, epoch: Int64, scan_id: string,
    schema_version: Int64, phase_index: Int64, group_index: Int64, turn_start: Int64,
    turn_end: Int64, title: string}
  subagent_votes: {run: string, transcript_id: string, sample_id: string, epoch: Int64,
    scan_id: string, schema_version: Int64, agent_span_id: string, lane: string, label: string,
    model: string, roll: Int64, status: string, confidence: Float64, explanation: string,
    call_id: string}
  label_definitions: {run: string, transcript_id: string, sample_id: string, epoch: Int64,
    scan_id: string, schema_version: Int64, surface: string, label: string, description: string,
    ops: boolean, added: boolean}
  verifier_reviews: {run: string, transcript_id: string, sample_id: string, epoch: Int64,
    scan_id: string, schema_version: Int64, surface: string, phase_index: Int64, turn_start: Int64,
    turn_end: Int64, lane: string, triggers: string, model: string, status: string, original_label: string,
    proposed_label: string, confidence: Float64, applied: boolean, explanation: string,
    call_id: string}
  judge_calls: {run: string, transcript_id: string, sample_id: string, epoch: Int64, scan_id: string,
    schema_version: Int64, call_id: string, surface: string, purpose: string, unit: string,
    model: string, roll: Int64, status: string, problem: string, cached: boolean, input_tokens: Int64,
    output_tokens: Int64, prompt: string, reply: string}

# Names that users write in settings, or look for in output.
names:
  problem codes: [path-missing, no-runs, log-damaged, over-limit, log-is-pointer, log-unknown,
    log-empty, log-incomplete, log-without-text, run-repeated, run-superseded, session-unknown,
    subagent-unrecorded, subagent-missing, usage-partial, attachment-missing, cache-normalised,
    calls-replayed, sample-retried, sample-unknown, sample-ambiguous, spec-invalid, scorer-unknown,
    setting-invalid, run-moved, scanner-failed, layer-invalid, layer-failed, layer-warning,
    layer-set-aside, scramble-leaks, not-comparable, labels-invalid, labels-unmatched,
    labels-uncredited, judging-mixed, judge-unavailable, rubric-too-long, not-confirmed,
    judge-calls-failed, judging-failed, judgements-kept, judgements-set-aside, no-project,
    store-newer, store-damaged, file-in-the-way, rubric-unversioned, secret-in-address,
    reference-broken, no-public-address, version-exists, version-unknown, no-manifest,
    release-changed, too-large, publish-failed, build-failed]
  plugin settings: [section_order, sensitivity, transcripts, redact, redact_credentials,
    viewer]
  judge settings: [judge_models, k_rolls=1, verify=None, verifier_model=None, verify_sample=None,
    chunk=40, verify_chunk=8, snippet_chars=300, tool_chars=200, tool_only_turns=True,
    task_chars=2400, narrate=True, activity=False, judge_window=None, max_connections=10,
    judge_timeout=600, judge_retries=5, model_configs=...]
  limits: [TRANSECT_MAX_RUN_BYTES, TRANSECT_MAX_LINE_BYTES, TRANSECT_MAX_JSON_DEPTH, TRANSECT_MAX_AGENT_DEPTH,
    TRANSECT_MAX_SPEC_BYTES]
  sections: [timeline, phases, tokens, subagents, interventions, setup]
  bundled layers: [activities, references, shared_files, transitions, event_proximity,
    citations]
  bundled specs: [ai-rnd, general, swe-repair]
