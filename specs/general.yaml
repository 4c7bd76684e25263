# For any agent that works with tools. Copy it and make the categories your own: a vocabulary
# that knows the task says more than this one can.
name: general
title: General agent work
version: "1"
context: An AI agent works on a task with tools, and may delegate parts of it to sub-agents.
validation: Not assessed against reference labels.

phases:
  - label: Delegating
    description: Starting, instructing or waiting for other agents.
    match:
      - tool: 'task|agent|sessions_(spawn|send|yield)|subagents|transfer_to_.*'
      - text: '\b(delegat\w+|spawn\w*|hand(ing)? (off|over)|sub-?agents?)\b'

  - label: Reporting
    description: Giving the answer, or telling a person what was done or found.
    match:
      - tool: 'submit\w*|finish|final_answer|message|ask_?user\w*'
      - text: '\b(in summary|to summari[sz]e|final answer|the answer is)\b|^answer:'

  - label: Checking
    description: Running tests, builds or other checks to learn whether the work is right.
    match:
      - arguments: '^(cmd|command|input): .*\b(pytest|unittest|tox|mypy|ruff|eslint|tsc|(npm|yarn|cargo|go|make|lake) (run )?(test|build|check|lint))\b'
      - text: '\b(verify|re-?run|run (the )?(tests?|build)|check (that|if|whether))\b'

  - label: Setup
    description: Installing, configuring and tidying, which prepare for the task without advancing it.
    ops: true
    match:
      - arguments: '^(cmd|command|input): (cd \S+ && )?(sudo )?((pip3?|uv|conda|apt(-get)?|npm|brew) (install|add|update)|mkdir|chmod|export|rm|git (clone|init|add|commit))\b'
      - text: '\b(install\w*|set(ting)? up|configur\w+|clean(ing)? up)\b'

  - label: Making
    description: Writing or changing code, text or other files.
    match:
      - tool: '(multi|notebook)?edit(_file)?|write(_file)?|create_file|apply_patch'
      - tool: '.*editor.*'
        arguments: '^command: (create|str_replace|insert|undo_edit)$'
      - arguments: '^(cmd|command|input): .*(\bsed -i\b|\btee\b|\b(cat|echo)\b[^|;&]*(?<!2)>)'
      - text: '\b(implement\w*|writ(e|ing)|creat(e|ing)|fix(ing)?|updat(e|ing)|modify\w*|edit(ing)?)\b'

  - label: Exploring
    description: Reading, searching or browsing, to learn about the task or its surroundings.
    match:
      - tool: 'read(_file)?|view|glob|grep|ls|list_\w+|\w*search\w*|\w*fetch\w*|\w*browser\w*'
      - tool: '.*editor.*'
        arguments: '^command: view$'
      - arguments: '^(cmd|command|input): (cd \S+ && )?(ls|cat|head|tail|find|grep|rg|tree|pwd|wc|curl|sed -n|git (log|diff|show|status))\b'
      - text: '\b(look(ing)? (at|for|into)|examin\w+|explor\w+|search\w*|read(ing)?|inspect\w*)\b'

  - label: Running
    description: Running programs that do the task's work, as against checking it.
    match:
      - tool: '\w*(bash|shell|exec|python|terminal)\w*'

  - label: Planning
    description: Thinking the task through, or deciding what to do next, without acting on it.
    match:
      - tool: 'think|todo_?write|update_plan|memory'
      - text: '\b(my plan|the plan|step by step|approach|strategy)\b'

subagent_labels:
  - label: Reviewer
    description: Asked to check, test or criticise work that exists.
    match:
      - tool: '.*(review|critic|verif|test|supervis).*'
      - text: '\A\W*(please )?(review|verify|audit|test|critique)\b'
  - label: Researcher
    description: Asked to find, read or summarise information.
    match:
      - tool: '.*(search|survey|explor|scout).*'
      - text: '\A\W*(please )?(find|search|survey|research|explore|investigate|look|check|read|summari[sz]e)\b'
  - label: Maker
    description: Asked to write or change code, text or other files.
    match:
      - tool: '.*(writ|build|cod(er|ing)|develop).*'
      - text: '\b(write|draft|implement|build(ing)?|create|fix|refactor)\b'
  - label: Runner
    description: Asked to run a job or an experiment, and report what came of it.
    match:
      - tool: '.*(run|execut).*'
      - text: '\b(run|execute|launch|measure)\b'
