# yaml-language-server: $schema=../../generated/schemas/spec/commands.json
# `up`: creates a sandbox with a name, or reuses the one that has it. `restore` takes one back to a snapshot.
types:
  NamedSandbox:
    about: The sandbox of a name.
    fields:
      sandboxId: {type: string}
      name: {type: string}
      created: {type: boolean, about: False if it was there already.}

  RestoredSandbox:
    about: The sandbox that has taken the place of another.
    fields:
      sandboxId: {type: string}
      previousSandboxId: {type: string}
      name: {type: 'string?'}

commands:
  - command: up
    effect: changes
    costs: true
    profile: native
    needs: sandbox.lifecycle
    about: {en: 'Create or wake a named sandbox, and print its id', zh: 输出指定名称的沙箱 ID，不存在时先创建}
    details:
      en: |-
        The name then works wherever an id does. A sandbox that exists is woken and given the timeout
        again; it keeps its template, variables and metadata.
      zh: 之后凡是可以写 ID 的地方都可以写这个名称。已存在的沙箱会被唤醒并重新计时，其模板、环境变量和元数据保持不变。
    args:
      - {name: name, type: string, suggests: sandboxes, help: {en: 'Letters, digits, - and _', zh: 由字母、数字、- 和 _ 组成}}
      - {name: --template, short: t, type: template-ref, help: {en: 'Template or snapshot to start from; by default, base', zh: 用于启动的模板或快照；默认为 base}}
      - name: --from
        var: source
        type: sandbox-ref
        conflicts_with: template
        value_name: SANDBOX
        help: {en: "Start as a copy of this sandbox's files, metadata, rules and limits", zh: 以该沙箱的副本启动，沿用其文件、元数据、网络规则和资源限制}
      - {name: --keep, type: flag, help: {en: 'Pause the sandbox at its deadline, so that only kill deletes its files', zh: 到期时暂停而不是结束，只有 kill 才会删除其文件}}
      - {name: --timeout, type: seconds, min: 1, max: 604800, default: 3600, value_name: SECONDS, help: {en: Seconds from now until the sandbox's deadline, zh: 从现在起的存活时长}}
      - {name: --metadata, type: pairs, help: {en: A label; repeatable, zh: 元数据；可重复}}
      - {use: repo, conflicts_with: source}
      - {use: env}
      - {use: env-file}
      - {use: mount}
      - {use: volume}
      - {use: memory}
      - {use: cpus}
      - {use: disk}
      - {use: nested}
      - {use: no-network}
      - {use: allow-host}
      - {use: no-private-network}
      - {use: host-port}
      - {use: secret}
    examples:
      - abx up dev
      - abx up dev -t code-interpreter-v1 --env-file .env --no-network
      - abx up dev --keep --mount ./data:/data --memory 4G
      - abx up dev --repo .
      - abx up try --from dev
    call: {operation: ops.workspace.up.up}
    result: NamedSandbox
    show: '{{ prefix }}{{ result.sandboxId }}'

  - command: restore
    effect: destroys
    costs: true
    profile: native
    needs: sandbox.snapshot
    about: {en: Take a sandbox back to a snapshot, zh: 将沙箱恢复到某个快照}
    details:
      en: |-
        A new sandbox starts from the snapshot with the same name, metadata, network rules and limits, and
        its id is printed. The old one is then removed, with all that it has written since.
      zh: 以相同的名称、元数据、网络规则和资源限制从快照启动新沙箱，并输出其 ID。随后删除旧沙箱及其此后写入的全部内容。
    args:
      - {use: sandbox}
      - {name: snapshot, type: template-ref, help: {en: Snapshot id or name, zh: 快照 ID 或名称}}
    examples: [abx restore dev ready]
    call: {operation: ops.sandbox.copies.restore}
    result: RestoredSandbox
    show: '{{ prefix }}{{ result.sandboxId }}'
