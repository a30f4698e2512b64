# yaml-language-server: $schema=../generated/schemas/spec/args.json
# Arguments that commands of several files share. A command takes one with `{use: NAME}`, and any key
# beside `use` overrides the shared one.
sandbox:
  name: sandbox
  type: sandbox-ref
  help:
    en: Sandbox id or name
    zh: 沙箱 ID 或名称

yes:
  name: --yes
  short: y
  type: flag
  help:
    en: Do not ask
    zh: 跳过确认

region:
  name: --region
  short: r
  type: string
  setting: region
  help:
    en: Alibaba Cloud region for this command
    zh: 本次命令使用的阿里云地域

cwd:
  name: --cwd
  short: c
  type: string
  value_name: DIR
  help:
    en: Working directory
    zh: 工作目录

user:
  name: --user
  short: u
  type: string
  help:
    en: User to run as
    zh: 运行命令的用户
