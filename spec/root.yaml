# yaml-language-server: $schema=../generated/schemas/spec/root.json
# `abx` itself, and the options that every command takes, before or after its name.
about:
  en: Sandboxes for people and AI agents
  zh: 为开发者和 AI 智能体提供沙箱
details:
  en: |-
    Sandboxes run on Alibaba Cloud, on any E2B-compatible service, or on this machine with no
    account (--provider local).
  zh: 沙箱可以运行在阿里云、任何兼容 E2B 的服务上，也可以无需账号直接在本机运行（--provider local）。
examples:
  - abx --provider local once -- uname -a
  - abx up dev
  - abx exec dev ls -la
  - abx agent qwen
# How `abx --help`, the reference and `abx skill` group the top-level commands. A command that is not
# named here is listed last, under "Other commands".
sections:
  - title: {en: Run commands, zh: 运行命令}
    commands: [once, exec, shell, connect, job, code, context, run]
  - title: {en: Manage sandboxes, zh: 管理沙箱}
    commands: [up, status, kill, restore, create, list, info, sandbox]
  - title: {en: Work with coding agents, zh: 使用编程智能体}
    commands: [agent, diff, apply]
  - title: {en: Copy and keep files, zh: 传输和保存文件}
    commands: [upload, download, sync, volume]
  - title: {en: Control the network, zh: 控制网络}
    commands: [forward, url, network, secret]
  - title: {en: Build templates, zh: 构建模板}
    commands: [template, deploy]
  - title: {en: Connect other programs, zh: 接入其他程序}
    commands: [mcp, serve, skill, schema]
  - title: {en: Set up abx, zh: 配置 abx}
    commands: [config, provider, team, doctor, completion]
args:
  - name: --provider
    type: string
    value_name: ID
    setting: provider
    suggests: providers
    help:
      en: Where sandboxes run, such as local or alicloud-sandbox; see 'abx provider list'
      zh: 沙箱的运行位置，例如 local 或 alicloud-sandbox；参见“abx provider list”
  - name: --opt
    type: pairs
    help: {en: 'A setting of the provider, for this command; repeatable', zh: 仅用于本次命令的提供方配置项；可重复}
  - name: --json
    short: j
    type: flag
    help: {en: 'Print one JSON document, also for errors', zh: 输出一个 JSON 文档，出错时也是如此}
  - name: --quiet
    short: q
    type: flag
    help: {en: 'Print bare results, with no headings, warnings or suggestions', zh: 只输出结果，不显示标题、警告和建议}
  - name: --verbose
    short: v
    type: flag
    help: {en: Log each request on stderr, zh: 将每个请求的日志输出到标准错误}
  - name: --log-level
    type: choice
    choices: [DEBUG, INFO, WARNING, ERROR]
    value_name: LEVEL
    help: {en: Lowest level to log; overrides --verbose and --quiet, zh: 最低日志级别，优先于 --verbose 和 --quiet}
  - name: --ci
    type: flag
    help: {en: The same as --json --quiet --no-color, zh: 等同于 --json --quiet --no-color}
  - name: --no-color
    type: flag
    help: {en: Use no colour, zh: 不使用颜色}
  - name: --lang
    type: choice
    choices: [en, zh]
    help: {en: 'Language of help and messages; by default, ABX_LANG, then the locale', zh: 帮助和消息的语言；未指定时依次取 ABX_LANG 和系统区域设置}
  - name: --help
    short: h
    type: flag
    help: {en: Print help, zh: 显示帮助}
  - name: --version
    short: V
    type: flag
    help: {en: Print the version, zh: 显示版本}
