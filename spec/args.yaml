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

command:
  name: command
  type: string
  rest: true
  help:
    en: One word is a shell line; several are a program and its arguments
    zh: 单个参数按 shell 命令行执行；多个参数视为程序及其参数

env:
  name: --env
  short: e
  type: string
  many: true
  value_name: KEY[=VALUE]
  help:
    en: Environment variable; a bare KEY takes its value from here. Repeatable
    zh: 环境变量；只写 KEY 时取本机的值。可重复

env-file:
  name: --env-file
  type: path
  many: true
  value_name: FILE
  help:
    en: Variables from a .env file; repeatable
    zh: 从 .env 文件读取环境变量；可重复

no-network:
  name: --no-network
  type: flag
  conflicts_with: allow_host
  help:
    en: Let it reach no host
    zh: 禁止访问任何主机

allow-host:
  name: --allow-host
  type: string
  many: true
  value_name: HOST
  help:
    en: 'Let it reach only these: a name, *.domain, an address or a CIDR range. Repeatable'
    zh: 只允许访问这些主机：域名、*.域名、IP 地址或 CIDR 网段。可重复
