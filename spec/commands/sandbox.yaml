# yaml-language-server: $schema=../../generated/schemas/spec/commands.json
# Creating, listing, pausing and ending sandboxes. Options, stdout and exit status are those of E2B CLI 2.20.0.
shared:
  - &not_found {404: {error: sandbox_not_found}}
  - &format {name: --format, short: f, type: output-format, default: pretty, help: {en: Output format, zh: 输出格式}}
  - &state
    name: --state
    short: s
    type: comma-list
    choices: [running, paused, resuming, snapshotting, snapshot_failed]
    default: running
  - &metadata {name: --metadata, short: m, type: metadata-filter, value_name: 'KEY=VALUE,...'}
  - &timeout {name: --timeout, type: seconds, min: 30, max: 2147483647, value_name: SECONDS}
  - &limit {name: --limit, short: l, type: integer, min: 0, default: 1000, help: {en: Maximum number of entries; 0 for all, zh: 最多列出多少项；0 表示全部}}
  - &user {name: --user, short: u, type: string, help: {en: User to open the terminal as, zh: 终端的登录用户}}
  - &cwd {name: --cwd, short: c, type: string, value_name: DIR, help: {en: Directory to open the terminal in, zh: 终端的初始目录}}
  - &kill_one {operation: platform.kill_sandbox, with: {sandboxID: $sandbox}}
  - &killed Sandbox {{ sandbox }} has been killed
  - &already_gone {404: {skip: sandbox_not_found}}

types:
  SandboxState:
    about: Whether a sandbox runs. A service may know other states.
    enum: [running, paused]
    open: true

  CreatedSandbox:
    about: A sandbox that has just started.
    fields:
      sandboxId: {type: string}
      templateId: {type: string}
      envdVersion: {type: string}

  Generated:
    about: A template that was written from a description, and unless the person stopped there, its first sandbox.
    fields:
      sandboxId: {type: 'string?'}
      templateId: {type: 'string?'}
      directory: {type: string}

  ListedSandbox:
    about: One row of a list of sandboxes.
    fields:
      sandboxId: {type: string, from: sandboxID}
      templateId: {type: string, from: templateID}
      name: {type: 'string?', from: alias, about: The template's alias.}
      metadata: {type: map<string>}
      startedAt: {type: time}
      endAt: {type: time}
      state: {type: SandboxState}
      cpuCount: {type: number}
      memoryMB: {type: integer}
      envdVersion: {type: string}
      volumeMounts: {type: list<VolumeMount>}

  SandboxInfo:
    about: All that the platform tells about a sandbox, without its tokens.
    fields:
      sandboxId: {type: string, from: sandboxID}
      templateId: {type: string, from: templateID}
      name: {type: 'string?', from: alias, about: The template's alias.}
      metadata: {type: map<string>}
      allowInternetAccess: {type: 'boolean?'}
      envdVersion: {type: string}
      startedAt: {type: time}
      endAt: {type: time}
      state: {type: SandboxState}
      cpuCount: {type: number}
      memoryMB: {type: integer}
      network: {type: 'Network?'}
      lifecycle: {type: 'Lifecycle?'}
      sandboxDomain: {type: 'string?', from: domain}
      volumeMounts: {type: list<VolumeMount>}

  Network:
    about: A sandbox's network rules.
    fields:
      allowOut: {type: 'list<string>?'}
      denyOut: {type: 'list<string>?'}
      abxAllowOut: {type: 'list<string>?', about: Allow rules that have a port.}
      abxHostPorts: {type: 'list<integer>?'}
      rules: {type: 'object?', from: rules | masked, about: The values of headers are masked.}
      egressProxy: {type: 'EgressProxy?'}
      allowPublicTraffic: {type: 'boolean?'}
      maskRequestHost: {type: 'string?'}
      httpsPorts: {type: 'list<integer>?'}

  EgressProxy:
    about: The proxy that outgoing traffic takes.
    fields:
      address: {type: 'string?'}
      username: {type: 'string?'}

  Lifecycle:
    about: What happens at the deadline.
    fields:
      onTimeout: {type: string, about: '`kill` or `pause`.'}
      autoResume: {type: boolean}

  VolumeMount:
    about: A volume and where it is mounted.
    fields:
      name: {type: string}
      path: {type: string}

  Fork:
    about: One copy of a sandbox, or why it could not be made.
    fields:
      sandboxId: {type: 'string?'}
      error: {type: 'string?'}

  TerminalSession:
    about: A terminal that has closed. Under --json the terminal itself is drawn on stderr.
    fields:
      sandboxId: {type: string}
      exit_code: {type: integer}

  Snapshot:
    about: A saved sandbox, which `create` takes as a template.
    fields:
      snapshotId: {type: string, from: snapshotID}
      names: {type: list<string>}

commands:
  - group: sandbox
    aliases: [sbx]
    profile: standard
    about: {en: 'All sandbox commands, including pause, fork and snapshot', zh: 创建和使用沙箱}

  - command: sandbox create
    effect: changes
    costs: true
    passes_status: true
    aliases: [cr]
    former_names: [spawn, sp]
    shortcut: create
    profile: standard
    needs: sandbox.lifecycle
    about: {en: Create a sandbox and open a terminal in it, zh: 创建沙箱并在其中打开终端}
    details:
      en: |-
        The sandbox is kept alive while the terminal is open, and ends a second after it closes, or
        --timeout seconds after. With --detach it lives for --timeout seconds, 300 by default.
      zh: |-
        终端打开期间沙箱保持存活；终端关闭一秒后（或 --timeout 秒后）沙箱结束。
        使用 --detach 时，沙箱存活 --timeout 秒，默认 300 秒。
    args:
      - {name: template, type: template-ref, default: base, help: {en: Template or snapshot to start from, zh: 用于启动的模板或快照}}
      - {name: --detach, short: d, type: flag, help: {en: Print the id and open no terminal, zh: 只输出 ID，不打开终端}}
      - {<<: *timeout, help: {en: Lifetime in seconds; at least 30, zh: 存活秒数，至少 30}}
      - name: --lifecycle.ontimeout
        var: on_timeout
        type: choice
        choices: [pause, kill]
        value_name: ACTION
        help: {en: What happens at the deadline, zh: 到期时的动作}
      - name: --lifecycle.autoresume
        var: auto_resume
        type: flag
        help: {en: Wake the sandbox when traffic reaches it; needs --lifecycle.ontimeout pause, zh: 有请求到达时自动恢复沙箱；需要 --lifecycle.ontimeout pause}
      - *user
      - *cwd
      - name: --env
        short: e
        type: pairs
        help: {en: 'Variable for the terminal, or with --detach for the whole sandbox; repeatable', zh: 终端的环境变量；使用 --detach 时作用于整个沙箱；可重复}
      - {name: --config, type: string, ignored: true, help: {en: Has no effect, zh: 不起作用}}
      - name: --template
        var: named_template
        type: template-ref
        conflicts_with: template
        hidden: true
        extended_syntax: true
        help: {en: The same as TEMPLATE --detach, zh: 等同于 TEMPLATE --detach}
      - name: --prompt
        type: string
        value_name: TEXT
        conflicts_with: [template, named_template, timeout, on_timeout, auto_resume, user, cwd, env]
        help: {en: 'Have Qwen Code write a template from this description, publish it, and print the id of a sandbox of it', zh: 由 Qwen Code 根据这段描述编写模板，发布后创建沙箱并输出其 ID}
      - {use: yes, requires: prompt, help: {en: 'With --prompt: do not ask', zh: 配合 --prompt：跳过确认}}
      - {name: --acr-namespace, type: string, setting: acr_namespace, requires: prompt, value_name: NAME, help: {en: 'With --prompt: ACR namespace', zh: 配合 --prompt：ACR 命名空间}}
      - {name: --model, type: string, setting: llm_model, requires: prompt, help: {en: 'With --prompt: language model', zh: 配合 --prompt：大模型名称}}
      - {name: --dir, type: path, requires: prompt, help: {en: 'With --prompt: where to keep the project; by default, under ~/.abx/generated', zh: 配合 --prompt：项目的存放位置；未指定时存放在 ~/.abx/generated 下}}
    examples:
      - abx create
      - abx create --prompt "Python data science environment"
      - abx create code-interpreter-v1 --detach --timeout 600
    variants:
      - when: [prompt]
        call: {operation: ops.template.generate.create}
        result: Generated
        show: '{{ prefix ~ result.sandboxId if result.sandboxId else result.directory }}'
      - when: [detach, named_template]
        call: {operation: ops.sandbox.lifecycle.create_detached}
        result: CreatedSandbox
        show: '{{ prefix }}{{ result.sandboxId }}'
    handler: {function: terminal.create}
    result: TerminalSession

  - command: sandbox connect
    effect: destroys
    costs: true
    passes_status: true
    aliases: [cn]
    shortcut: connect
    profile: standard
    needs: pty
    about: {en: Open a terminal in a sandbox, zh: 在沙箱中打开终端}
    details:
      en: A paused sandbox is woken. It is kept alive while the terminal is open, and stays when it closes.
      zh: 已暂停的沙箱会被恢复。终端打开期间沙箱保持存活，终端关闭后沙箱仍然保留。
    args:
      - {use: sandbox}
      - *user
      - *cwd
      - {name: --env, short: e, type: pairs, help: {en: Variable for the terminal; repeatable, zh: 终端的环境变量；可重复}}
    examples: [abx connect $SANDBOX, abx connect --user root --cwd /tmp $SANDBOX]
    handler: {function: terminal.connect}
    result: TerminalSession

  - command: sandbox list
    effect: reads
    aliases: [ls]
    shortcut: list
    profile: standard
    needs: sandbox.lifecycle
    about: {en: List sandboxes, zh: 列出沙箱}
    args:
      - {<<: *state, help: {en: 'States to list, separated by commas', zh: 要列出的状态，以逗号分隔}}
      - {<<: *metadata, help: {en: Only those with all of this metadata, zh: 只列出带有全部这些元数据的沙箱}}
      - {name: --template, short: t, type: template-ref, help: {en: Only those made from this template, zh: 只列出由该模板创建的沙箱}}
      - {name: --started-after, type: time, value_name: TIME, help: {en: Only those started at or after this ISO 8601 time, zh: 只列出在该 ISO 8601 时间及之后启动的沙箱}}
      - name: --order
        short: o
        type: choice
        choices: [asc, desc]
        help: {en: 'Order by start time; without it, the newest are chosen and printed oldest first', zh: 按启动时间排序；未指定时选取最新的沙箱，并从旧到新输出}
      - *limit
      - *format
    examples:
      - abx list
      - abx list --state running,paused --metadata project=demo --format json
    call:
      operation: platform.list_sandboxes
      with: {state: $state, metadata: $metadata, template: $template, startedAfter: $started_after, order: $order}
      pages: {limit: $limit}
      sort: {by: [startedAt, sandboxId], order: $order}
    result: list<ListedSandbox>
    show:
      table:
        - {label: SANDBOX ID, value: '{{ prefix }}{{ item.sandboxId }}'}
        - {label: TEMPLATE ID, value: '{{ item.templateId }}'}
        - {label: ALIAS, value: '{{ item.name }}'}
        - {label: STARTED AT, value: '{{ item.startedAt | local_time }}'}
        - {label: END AT, value: '{{ item.endAt | local_time }}'}
        - {label: STATE, value: '{{ item.state | capitalize }}'}
        - {label: VCPUS, value: '{{ item.cpuCount }}'}
        - {label: RAM MIB, value: '{{ item.memoryMB }}'}
        - {label: ENVD VERSION, value: '{{ item.envdVersion }}'}
        - {label: METADATA, value: '{{ item.metadata | json }}'}
      empty: No sandboxes found
      more: Showing first {{ limit }} sandboxes. Use --limit to change.

  - command: sandbox info
    effect: reads
    aliases: [in]
    shortcut: info
    profile: standard
    needs: sandbox.lifecycle
    about: {en: Describe a sandbox, zh: 查看沙箱的详细信息}
    args: [{use: sandbox}, *format]
    examples: [abx info $SANDBOX --format json]
    call: {operation: platform.get_sandbox, with: {sandboxID: $sandbox}}
    on: *not_found
    result: SandboxInfo
    show:
      header: "\nSandbox info for {{ sandbox }}:"
      fields:
        - {label: Sandbox ID, value: '{{ prefix }}{{ result.sandboxId }}'}
        - {label: Template ID, value: '{{ result.templateId }}'}
        - {label: Alias, value: '{{ result.name }}'}
        - {label: State, value: '{{ result.state }}'}
        - {label: Started at, value: '{{ result.startedAt | local_time }}'}
        - {label: End at, value: '{{ result.endAt | local_time }}'}
        - {label: vCPUs, value: '{{ result.cpuCount }}'}
        - {label: RAM MiB, value: '{{ result.memoryMB }}'}
        - {label: Envd version, value: '{{ result.envdVersion }}'}
        - {label: Internet access, value: '{{ result.allowInternetAccess | json }}'}
        - {label: Lifecycle, value: '{{ result.lifecycle | json_block }}'}
        - {label: Network, value: '{{ result.network | json_block }}'}
        - {label: Sandbox domain, value: '{{ result.sandboxDomain }}'}
        - {label: Metadata, value: '{{ result.metadata | json_block }}'}
        - {label: volumeMounts, value: '{{ result.volumeMounts | json_block }}'}
      footer: "\n"

  - command: sandbox kill
    effect: destroys
    aliases: [kl]
    shortcut: kill
    profile: standard
    needs: sandbox.lifecycle
    about: {en: End sandboxes and delete their files, zh: 终止沙箱并删除其文件}
    details:
      en: >-
        It acts at once and asks nothing. An id that does not exist is reported, but does not make the command fail.
        --all leaves paused sandboxes alone, unless --state includes paused.
      zh: 立即执行，不会询问。不存在的 ID 会给出提示，但不算失败。除非 --state 包含 paused，--all 不会终止已暂停的沙箱。
    args:
      - {name: sandboxes, type: sandbox-ref, many: true, required_unless: all, value_name: SANDBOX, help: {en: Sandbox ids or names, zh: 沙箱 ID 或名称}}
      - {name: --all, short: a, type: flag, conflicts_with: sandboxes, help: {en: Kill every sandbox that the filters match, zh: 终止符合筛选条件的所有沙箱}}
      - {<<: *state, only_with: all, help: {en: 'With --all: states to kill, separated by commas', zh: 配合 --all：要终止的状态，以逗号分隔}}
      - {<<: *metadata, only_with: all, help: {en: 'With --all: only those with all of this metadata', zh: 配合 --all：只终止带有全部这些元数据的沙箱}}
      - {use: yes, hidden: true, extended_syntax: true, help: {en: Has no effect, zh: 不起作用}}
    examples: [abx kill $SANDBOX, abx kill --all --metadata project=demo]
    variants:
      - when: [all]
        call: {<<: *kill_one, each: {item: sandbox, from: ops.sandbox.lifecycle.matching}}
        on: *already_gone
        show:
          text: *killed
          footer: '{% if succeeded %}Killed {{ succeeded }} running sandboxes{% else %}No running sandboxes{% endif %}'
    call: {<<: *kill_one, each: {item: sandbox, in: $sandboxes}}
    on: *already_gone
    show: *killed

  - command: sandbox pause
    effect: changes
    aliases: [ps]
    profile: standard
    needs: sandbox.pause
    about: {en: Pause a running sandbox, zh: 暂停运行中的沙箱}
    args: [{use: sandbox}]
    examples: [abx sandbox pause $SANDBOX]
    call: {operation: platform.pause_sandbox, with: {sandboxID: $sandbox, body: {memory: true}}}
    show: Sandbox {{ sandbox }} has been paused
    on:
      404: {error: sandbox_not_found}
      409: {show: 'Sandbox {{ sandbox }} is already paused'}

  - command: sandbox resume
    effect: changes
    costs: true
    aliases: [rs]
    profile: standard
    needs: sandbox.pause
    about: {en: Wake a paused sandbox, zh: 恢复已暂停的沙箱}
    details: {en: It then lives for at least 300 seconds., zh: 恢复后至少存活 300 秒。}
    args: [{use: sandbox}]
    examples: [abx sandbox resume $SANDBOX]
    call: {operation: platform.connect_sandbox, with: {sandboxID: $sandbox, body: {timeout: 300}}}
    on: *not_found
    show: Sandbox {{ sandbox }} has been resumed

  - command: sandbox reboot
    effect: destroys
    costs: true
    profile: native
    needs: sandbox.pause
    about: {en: Start a paused sandbox from its disk alone, zh: 只用磁盘启动已暂停的沙箱}
    details:
      en: Its files stay and its processes are lost. E2B needs this for a sandbox that had stopped answering when it was paused.
      zh: 文件会保留，进程会丢失。如果沙箱在暂停时已无响应，E2B 只能以这种方式恢复它。
    args: [{use: sandbox}]
    examples: [abx sandbox reboot $SANDBOX]
    call: {operation: platform.reboot_sandbox, with: {sandboxID: $sandbox, body: {timeout: 300, memory: false}}}
    on: *not_found
    show: {en: 'Sandbox {{ sandbox }} is running', zh: '沙箱 {{ sandbox }} 正在运行'}

  - command: sandbox timeout
    effect: destroys
    costs: true
    profile: extension
    needs: sandbox.timeout
    about: {en: Set how much longer a sandbox lives, zh: 设置沙箱的剩余存活时间}
    args:
      - {use: sandbox}
      - {name: seconds, type: integer, min: 1, max: 2147483647, help: {en: Seconds from now, zh: 从现在起的秒数}}
    examples: [abx sandbox timeout $SANDBOX 3600]
    call: {operation: platform.set_sandbox_timeout, with: {sandboxID: $sandbox, body: {timeout: $seconds}}}
    on: *not_found
    show:
      en: Sandbox {{ sandbox }} now ends in {{ seconds }} s.
      zh: 沙箱 {{ sandbox }} 将在 {{ seconds }} 秒后结束。

  - command: sandbox fork
    effect: changes
    costs: true
    aliases: [fk]
    profile: standard
    needs: sandbox.snapshot
    about: {en: Start copies of a sandbox, zh: 启动沙箱的副本}
    details:
      en: On the local provider a copy has the files, but not the running processes.
      zh: 在 local 提供方上，副本只包含文件，不包含正在运行的进程。
    args:
      - {use: sandbox}
      - {name: --count, short: n, type: integer, min: 1, max: 100, default: 1, help: {en: Number of copies, zh: 副本数量}}
      - {<<: *timeout, default: 300, help: {en: Lifetime of each copy in seconds; at least 30, zh: 每个副本的存活秒数，至少 30}}
    examples: [abx sandbox fork $SANDBOX --count 3]
    call: {operation: ops.sandbox.lifecycle.fork}
    on: *not_found
    result: list<Fork>
    show: {line: '{{ prefix if item.sandboxId }}{{ item.sandboxId }}'}

  - group: sandbox snapshot
    aliases: [snap]
    profile: standard
    about: {en: Save sandboxes to start new ones from, zh: 保存沙箱，用于启动新的沙箱}

  - command: sandbox snapshot create
    effect: changes
    costs: true
    aliases: [cr]
    profile: standard
    needs: sandbox.snapshot
    about: {en: Save a sandbox as a snapshot, zh: 将沙箱保存为快照}
    details:
      en: On the local provider a snapshot has the files, but not the running processes.
      zh: 在 local 提供方上，快照只包含文件，不包含正在运行的进程。
    args:
      - {use: sandbox}
      - {name: --name, short: n, type: template-ref, help: {en: Name for the snapshot; an older snapshot with this name keeps only its id, zh: 快照名称；该名称会从同名的旧快照转移过来}}
    examples: [abx sandbox snapshot create $SANDBOX --name ready]
    call: {operation: platform.create_snapshot, with: {sandboxID: $sandbox, body: {name: $name}}}
    on: *not_found
    result: Snapshot
    show: Created snapshot {{ result.snapshotId }} from sandbox {{ sandbox }}

  - command: sandbox snapshot list
    effect: reads
    aliases: [ls]
    profile: standard
    needs: sandbox.snapshot
    about: {en: List snapshots, zh: 列出快照}
    args:
      - {name: sandbox, type: sandbox-ref, required: false, help: {en: Only those taken of this sandbox, zh: 只列出该沙箱的快照}}
      - {name: --name, short: n, type: template-ref, help: {en: Only those of this name or id, zh: 只列出该名称或 ID 的快照}}
      - *limit
      - *format
    examples: [abx sandbox snapshot list]
    call:
      operation: platform.list_snapshots
      with: {sandboxID: $sandbox, name: $name}
      pages: {limit: $limit}
    result: list<Snapshot>
    show:
      table:
        - {label: SNAPSHOT ID, value: '{{ item.snapshotId }}'}
        - {label: NAMES, value: '{{ item.names | join(", ") }}'}
      empty: No snapshots found
      more: Showing first {{ limit }} snapshots. Use --limit to change.

  - command: sandbox snapshot delete
    effect: destroys
    aliases: [dl]
    profile: standard
    needs: sandbox.snapshot
    about: {en: Delete snapshots, zh: 删除快照}
    details:
      en: On Alibaba Cloud give the id or the full name; a bare short name deletes the template of that name.
      zh: 在阿里云上请使用 ID 或完整名称；只写短名称会删除同名的模板。
    args:
      - {name: snapshots, type: template-ref, many: true, value_name: SNAPSHOT, help: {en: Snapshot ids, zh: 快照 ID}}
    examples: [abx sandbox snapshot delete $SNAPSHOT]
    call:
      operation: platform.delete_template
      with: {templateID: $snapshot}
      each: {item: snapshot, in: $snapshots}
    on: {404: {skip: snapshot_not_found}}
    show: Snapshot {{ snapshot }} has been deleted
