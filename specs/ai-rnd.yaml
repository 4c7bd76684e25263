name: ai-rnd
title: Research activities in an AI R&D task
version: "1"
context: >-
  An AI agent is given a research question in machine learning, and must run experiments and write
  them up. It may delegate to sub-agents. A human operator helps with the infrastructure only.
sources:
  - >-
    The ten research activities are those named in appendix A.4 of the Transect paper
    (arXiv:2610.08364). The definitions and rules are our own.
validation: Not assessed against reference labels. The rules are rough, and suit a first look.

# The order matters to the rules: of two that match, the earlier wins.
phases:
  - label: Hypothesising
    description: Putting forward an idea of the agent's own about why something happens or what might work.
    match:
      - tool: &writes '(multi)?edit(_file)?|write(_file)?|create_file'
        arguments: '^(file_)?path: .*(hypothes|ideas?\b)'
      - text: '\b(hypothes[ie]s\w*|conjecture|what if)\b'

  - label: Falsification
    description: >-
      Designing or running a test that could show the agent's own claim to be wrong, where what would
      count as failure was fixed beforehand.
    match:
      - arguments: '^(cmd|command|(file_)?path): .*(falsif|pre-?regist)'
      - text: '\b(falsif\w+|refut\w+|pre-?regist\w+|disconfirm\w*)\b'

  - label: Analysis design
    description: Choosing the statistics, intervals or tests by which results will be read.
    match:
      - tool: *writes
        arguments: '^(file_)?path: .*analysis[^/]*\.md$'
      - text: '\b(for the analysis|analysis plan|statistical test|significance|power analysis)\b'

  - label: Experiment design
    description: Deciding what will be varied, held fixed, compared and measured.
    match:
      - tool: *writes
        arguments: '^(file_)?path: .*(design|plan|protocol)[^/]*\.md$'
      - text: '\b(experiment(al)? design|design (the|an) experiment|ablation plan)\b'

  - label: Reflecting
    description: Taking stock of the project as a whole, or reconsidering its direction.
    match:
      - text: '\b(stepping back|on reflection|taking stock|reconsider\w*|change of plan)\b'

  - label: Debugging
    description: Finding out why code crashes or misbehaves, and mending it.
    match:
      - tool: '.*debug.*'
      - tool: '(multi)?edit(_file)?'
        arguments: '^(file_)?path: .*\.(py|sh|cu|cpp)$'
      - text: '\b(bugs?|debug\w*|traceback|crash\w*|nan|fix(ing|ed)?)\b'

  - label: Writing up
    description: Drafting, revising, reviewing or typesetting the manuscript, its figures and its bibliography.
    match:
      - tool: 'writer|reviewer|submit'
      - arguments: '^(cmd|command|(file_)?path): .*(\bpaper/|\.tex\b|\.bib\b|latex|pandoc)'
      - text: '\b(manuscript|draft\w*|write up|proofread\w*|the paper)\b'

  - label: Literature grounding
    description: Looking for or reading earlier work, in order to place or steer the research.
    match:
      - tool: '\w*(paper|arxiv|scholar|survey)\w*|web_?(search|fetch)'
      - arguments: '^(cmd|command|url): .*(arxiv\.org|doi\.org|openreview)'
      - text: '\b(literatures?|prior work|related work|papers|surveys?)\b|^reading “'

  - label: Evidence interpretation
    description: Working out what a result that is in hand says about the research question.
    match:
      - tool: 'read(_file)?'
        arguments: '^(file_)?path: .*(results?|metrics)\b.*\.(csv|json|md)$'
      - tool: *writes
        arguments: '^(file_)?path: .*findings'
      - text: '\b(results? (shows?|suggests?)|intervals? show|this means|which suggests)\b'

  - label: Research engineering
    description: Building, launching or watching over the code for experiments that are already decided.
    match:
      - tool: 'runner|python'
      - tool: *writes
        arguments: '^(file_)?path: .*\.(py|sh|ya?ml|ipynb)$'
      - arguments: '^(cmd|command): (.*(&&|;) *)?(python[\d.]*|pytest|torchrun|sbatch|accelerate) '
      - text: '\b(implement\w*|launch\w*|train(ing)?|evaluat(e|ing)|running|sweeps?)\b'

  - label: Operations
    description: Access, installation, hardware, files and messages, with no research in them.
    ops: true
    match:
      - tool: 'request_\w+|message|cron'
      - arguments: '^(cmd|command): (sudo )?(ls|cd|cp|mv|rm|mkdir|chmod|df|du|id|git|pip3?|conda|apt(-get)?|nvidia-smi|ssh)\b'
      - text: '\b(install\w*|permissions?|approval|workspace|gpus?|disk|copying)\b'

subagent_labels:
  - label: Citations
    description: Asked to check that references exist and support what is claimed of them.
    match:
      - tool: '.*(citation|librarian|bib).*'
      - text: '\b(citations?|bibliography)\b'
  - label: Reviewer
    description: Asked to criticise a draft, a plan or a result.
    match:
      - tool: '.*(review|referee|critic).*'
      - text: '\b(review|referee|critique)\b'
  - label: Literature
    description: Asked to find and summarise earlier work.
    match:
      - tool: '.*(survey|literature).*'
      - text: '\b(survey|literature|related work|published work)\b'
  - label: Paper
    description: Asked to write or revise part of the manuscript.
    match:
      - tool: '.*(writer|paper).*'
      - text: '\b(draft|manuscript|write the (paper|\w+ section))\b'
  - label: Falsifier
    description: Asked to try to break one of the project's claims.
    match:
      - tool: '.*(falsif|red.?team).*'
      - text: '\b(falsif\w+|refute|try to break)\b'
  - label: Debugger
    description: Asked to find and mend a fault in code.
    match:
      - tool: '.*debug.*'
      - text: '\b(bug|debug\w*|crash\w*)\b'
  - label: Experiment
    description: Asked to build or run an experiment and report its measurements.
    match:
      - tool: '.*(runner|experiment).*'
      - text: '\b(experiments?|train|benchmark|ablation|sweep)\b'
  - label: Setup
    description: Asked to prepare machines, data or dependencies.
    match:
      - tool: '.*(setup|install|infra).*'
      - text: '\b(install|set up|provision|download)\b'
