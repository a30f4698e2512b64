# yaml-language-server: $schema=../../generated/schemas/spec/commands.json
# What E2B's API can do with a sandbox's lifetime and its CLI cannot.
shared:
  - &not_found {404: {error: sandbox_not_found}}

commands:
  - command: sandbox stop
    effect: destroys
    profile: native
    needs: sandbox.pause
    about: {en: Pause a sandbox and keep only its files, zh: 暂停沙箱，只保留其文件}
    details:
      en: Its processes end, so it holds no memory. 'abx sandbox resume' starts it again from its files.
      zh: 其中的进程会结束，因此不再占用内存。“abx sandbox resume”会重新启动它。
    args: [{use: sandbox}]
    examples: [abx sandbox stop $SANDBOX]
    call: {operation: platform.pause_sandbox, with: {sandboxID: $sandbox, body: {memory: false}}}
    on: {<<: *not_found, 409: {error: sandbox_paused}}
    show: {en: 'Sandbox {{ sandbox }} is paused, with only its files', zh: '沙箱 {{ sandbox }} 已暂停，只保留了文件'}

  - command: sandbox retention
    effect: destroys
    profile: native
    needs: sandbox.pause
    about: {en: Set how long a sandbox may stay paused before it is deleted, zh: 设置沙箱暂停多久后被删除}
    details:
      en: The time counts from each pause, or from now for a sandbox that is paused already.
      zh: 从每次暂停时开始计时；对于已暂停的沙箱，从现在开始计时。
    args:
      - {use: sandbox}
      - {name: seconds, type: integer, min: 3600, max: 3155760000, required_unless: forever, help: {en: Seconds; at least 3600, zh: 秒数，至少 3600}}
      - {name: --forever, type: flag, conflicts_with: seconds, help: {en: Never delete it, zh: 永不删除}}
    examples: [abx sandbox retention $SANDBOX 86400, abx sandbox retention $SANDBOX --forever]
    variants:
      - when: [forever]
        call: {operation: platform.set_paused_retention, with: {sandboxID: $sandbox, body: {}}}
        on: *not_found
        show: {en: 'Sandbox {{ sandbox }} may stay paused for ever', zh: '沙箱 {{ sandbox }} 可以一直保持暂停'}
    call: {operation: platform.set_paused_retention, with: {sandboxID: $sandbox, body: {pausedRetentionSeconds: $seconds}}}
    on: *not_found
    show:
      en: Sandbox {{ sandbox }} is deleted once it has been paused for {{ seconds }} s
      zh: 沙箱 {{ sandbox }} 暂停满 {{ seconds }} 秒后将被删除

  - command: sandbox refresh
    effect: changes
    costs: true
    profile: native
    needs: sandbox.timeout
    about: {en: Extend a running sandbox's deadline, zh: 让运行中的沙箱至少再存活一段时间}
    details:
      en: Unlike 'abx sandbox timeout', it never shortens the sandbox's life. It does not wake a paused sandbox.
      zh: 与“abx sandbox timeout”不同，它不会提前到期时间；与“resume”不同，它不会恢复已暂停的沙箱。
    args:
      - {use: sandbox}
      - {name: seconds, type: integer, min: 1, max: 3600, help: {en: Seconds from now; at most 3600, zh: 从现在起的秒数，至多 3600}}
    examples: [abx sandbox refresh $SANDBOX 600]
    call: {operation: platform.refresh_sandbox, with: {sandboxID: $sandbox, body: {duration: $seconds}}}
    on: *not_found
    show: {en: 'Sandbox {{ sandbox }} lives for at least {{ seconds }} s more', zh: '沙箱 {{ sandbox }} 至少还会存活 {{ seconds }} 秒'}
