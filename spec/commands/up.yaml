# yaml-language-server: $schema=../../generated/schemas/spec/commands.json
# `up`: creates a sandbox with a name, or reuses the one that has it.
types:
  NamedSandbox:
    about: The sandbox of a name.
    fields:
      sandboxId: {type: string}
      name: {type: string}
      created: {type: boolean, about: False if it was there already.}

commands:
  - command: up
    effect: changes
    costs: true
    profile: native
    needs: sandbox.lifecycle
    about: {en: 'Print the id of a named sandbox, creating it if need be', zh: 输出指定名称的沙箱 ID，不存在时先创建}
    details:
      en: |-
        The name then works wherever an id does. A sandbox that exists is woken and given the timeout
        again; it keeps its template, variables and metadata.
      zh: 之后凡是可以写 ID 的地方都可以写这个名称。已存在的沙箱会被唤醒并重新计时，其模板、环境变量和元数据保持不变。
    args:
      - {name: name, type: string, suggests: sandboxes, help: {en: 'Letters, digits, - and _', zh: 由字母、数字、- 和 _ 组成}}
      - {name: --template, short: t, type: template-ref, help: {en: Template or snapshot to start from; else base, zh: 用于启动的模板或快照；默认为 base}}
      - {name: --timeout, type: seconds, min: 1, max: 604800, default: 3600, value_name: SECONDS, help: {en: How long it lives from now, zh: 从现在起的存活时长}}
      - {name: --metadata, type: pairs, help: {en: A label; repeatable, zh: 元数据；可重复}}
      - {use: env}
      - {use: env-file}
      - {use: no-network}
      - {use: allow-host}
    examples: [abx up dev, abx up dev -t code-interpreter-v1 --env-file .env --no-network]
    call: {operation: ops.sandbox.up.up}
    result: NamedSandbox
    show: '{{ prefix }}{{ result.sandboxId }}'
