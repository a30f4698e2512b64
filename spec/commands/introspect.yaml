# yaml-language-server: $schema=../../generated/schemas/spec/commands.json
# The commands that describe abx itself: its schema and its guide for agents, and completion for shells.
types:
  CommandSchema:
    about: A command, or a group with its commands.
    fields:
      command: {type: string}
      version: {type: 'string?', about: Only at the top.}
      shortcut: {type: 'string?'}
      aliases: {type: list<string>}
      about: {type: string}
      details: {type: 'string?'}
      usage: {type: string}
      arguments: {type: 'list<ArgumentSchema>?'}
      examples: {type: 'list<string>?'}
      needs: {type: 'string?', about: The feature that the provider must have.}
      changes: {type: 'boolean?', about: False if it only reads.}
      destroys: {type: 'boolean?', about: 'It may delete or replace something, or runs whatever it is given.'}
      costs: {type: 'boolean?', about: 'It may start a sandbox or keep one alive, store something at a cloud, or call a language model.'}
      passesStatus: {type: 'boolean?', about: It exits with the status of what it ran.}
      result: {type: 'json?', about: The JSON Schema of what it prints under --json.}
      errors: {type: 'list<string>?', about: The codes to expect; a plugin may give others.}
      commands: {type: 'list<json>?', about: Of a group. Each has this same shape.}
      globalOptions: {type: 'list<ArgumentSchema>?', about: Only at the top.}
      errorCodes: {type: 'map<ErrorSchema>?', about: Only at the top.}

  ArgumentSchema:
    about: An option, or a positional argument in its order.
    fields:
      name: {type: string, about: '`--option` or `<POSITIONAL>`.'}
      short: {type: 'string?'}
      type: {type: string}
      help: {type: string}
      required: {type: boolean}
      repeatable: {type: boolean}
      default: {type: 'string?'}
      choices: {type: 'list<string>?'}
      min: {type: 'integer?'}
      max: {type: 'integer?'}
      requires: {type: 'string?'}
      requiredUnless: {type: 'string?'}
      conflictsWith: {type: 'list<string>?'}

  ErrorSchema:
    about: An error code.
    fields:
      exit: {type: integer, about: Under --json.}
      about: {type: string}

commands:
  - command: schema
    effect: reads
    profile: native
    about: {en: 'Describe the commands as JSON, for programs and agents', zh: 以 JSON 描述命令，供程序和智能体使用}
    details:
      en: For each it gives the arguments, the schema of the result, the errors, and whether it changes or costs anything.
      zh: 包括每个命令的参数、结果的 JSON Schema、错误码，以及是否会修改数据或产生费用。
    args:
      - {name: words, type: string, many: true, required: false, value_name: COMMAND, help: {en: 'A command or a group; by default, all', zh: 命令或命令组；未指定时输出全部}}
      - {name: --brief, type: flag, help: {en: 'Leave out arguments, results and errors', zh: 不输出参数、结果和错误码}}
    examples: [abx schema --brief, abx schema exec, abx schema sandbox files]
    call: {operation: cli.introspect.schema}
    result: CommandSchema

  - command: skill
    effect: reads
    profile: native
    about: {en: Print a short guide that teaches a coding agent to use abx, zh: 输出一份简短指南，教编程智能体使用 abx}
    details:
      en: The guide is a SKILL.md file. Save it in a folder named abx among your agent's skills, or add it to AGENTS.md.
      zh: 指南采用 SKILL.md 格式。请将它保存到智能体技能目录下的 abx 文件夹中，或追加到 AGENTS.md。
    examples: [abx skill]
    call: {operation: cli.introspect.skill}
    result: string
    show: '{{ result | verbatim }}'

  - command: completion
    effect: reads
    profile: native
    about: {en: Print the script that completes abx in a shell, zh: 输出 shell 自动补全脚本}
    details:
      en: |-
        It completes commands, options, sandboxes, templates, providers and settings, and waits a
        second at most. Add one line to your shell's start-up file:
          bash, zsh    eval "$(abx completion bash)", or the same with zsh
          fish         abx completion fish | source
          PowerShell   abx completion powershell | Out-String | Invoke-Expression
      zh: |-
        可补全命令、选项、沙箱、模板、提供方和配置项，最多等待一秒。请在 shell 的启动文件中加入一行：
          bash、zsh    eval "$(abx completion bash)"，zsh 同理
          fish         abx completion fish | source
          PowerShell   abx completion powershell | Out-String | Invoke-Expression
    args:
      - {name: shell, type: choice, choices: [bash, zsh, fish, powershell], help: {en: The shell, zh: shell 名称}}
    examples: [abx completion bash]
    call: {operation: cli.introspect.completion}
    result: string
    show: '{{ result | verbatim }}'
