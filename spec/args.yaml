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
    en: 'The command: one quoted shell line, or a program and its arguments'
    zh: 单个参数按 shell 命令行执行；多个参数视为程序及其参数

env:
  name: --env
  short: e
  type: string
  many: true
  value_name: KEY[=VALUE]
  help:
    en: Set an environment variable; KEY alone passes on your own value. Repeatable
    zh: 环境变量；只写 KEY 时取本机的值。可重复

env-file:
  name: --env-file
  type: path
  many: true
  value_name: FILE
  help:
    en: Variables from a .env file; repeatable
    zh: 从 .env 文件读取环境变量；可重复

repo:
  name: --repo
  type: path
  value_name: DIR
  help:
    en: Give the sandbox a copy of this git repository, with its history and uncommitted work, at ~/NAME
    zh: 把这个 git 仓库连同历史和未提交的修改复制到沙箱的 ~/NAME

branch:
  name: --branch
  type: string
  value_name: NAME
  help:
    en: Put the sandbox's work on this new branch, and leave the working tree alone
    zh: 把沙箱的成果放到这个新分支上，不改动工作区

no-network:
  name: --no-network
  type: flag
  conflicts_with: allow_host
  help:
    en: Block all network access
    zh: 禁止访问任何主机

allow-host:
  name: --allow-host
  type: string
  many: true
  value_name: HOST[:PORT]
  help:
    en: 'Allow only these hosts: a name, *.domain, an address or a CIDR range. Repeatable'
    zh: 只允许访问这些主机：域名、*.域名、IP 地址或 CIDR 网段。可重复

no-private-network:
  name: --no-private-network
  type: flag
  help:
    en: Block private address ranges, such as your own network
    zh: 禁止访问私有网段，例如你所在的内网

host-port:
  name: --host-port
  type: integer
  many: true
  min: 1
  max: 65535
  value_name: PORT
  help:
    en: Connect the sandbox's localhost:PORT to the same port on this machine. Repeatable
    zh: 让沙箱的 localhost:PORT 通向本机的同一端口。可重复

secret:
  name: --secret
  type: string
  many: true
  value_name: NAME@HOST[=HEADER]
  help:
    en: Add the variable or stored secret NAME to its HTTPS requests to HOST, outside the sandbox. Repeatable
    zh: 在沙箱之外，把环境变量或已保存的密钥 NAME 加入它发往 HOST 的 HTTPS 请求。可重复

mount:
  name: --mount
  type: string
  many: true
  value_name: HOST:PATH[:ro|:rw]
  suggests: files
  help:
    en: Show a directory or file of this machine in the sandbox, read-only unless :rw. Repeatable
    zh: 将本机的目录或文件挂载到沙箱中；不加 :rw 时为只读。可重复

volume:
  name: --volume
  type: string
  many: true
  value_name: NAME:PATH
  help:
    en: Mount a volume, whose files outlive the sandbox. It is made on first use. Repeatable
    zh: 挂载存储卷，其中的文件不随沙箱结束而消失。首次使用时自动创建。可重复

memory:
  name: --memory
  type: string
  value_name: SIZE
  help:
    en: Memory limit, such as 512M or 4G
    zh: 内存上限，例如 512M 或 4G

cpus:
  name: --cpus
  type: number
  value_name: N
  help:
    en: CPU limit, in cores
    zh: CPU 上限，以核心数计

disk:
  name: --disk
  type: string
  value_name: SIZE
  help:
    en: Disk limit; a sandbox that writes more is frozen until files are deleted
    zh: 写入量的软上限；超过后其中的进程会被冻结

nested:
  name: --nested
  type: flag
  help:
    en: Let the sandbox create its own namespaces, which Chromium, bubblewrap and Podman need
    zh: 允许沙箱创建自己的命名空间，Chromium、bubblewrap 和 Podman 需要此选项
