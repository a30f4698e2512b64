# yaml-language-server: $schema=../../generated/schemas/spec/messages.json
# The guide that `abx skill` prints. The scenario `skill` runs its commands.
messages:
  skill:
    en: |
      ---
      name: abx
      description: Run commands in an isolated sandbox with the abx CLI. Use it to run untrusted code, install packages, run tests or try a risky change without touching this machine.
      ---

      # Sandboxes with abx {{ version }}

      A sandbox is an isolated Linux environment with its own files, processes and network. Run `abx doctor` first. If it
      reports no credentials, add `--provider local` to each command on Linux. A cloud provider costs money.

      ## Common jobs

      ```sh
      # Run one command on a copy of this directory, and bring a file back.
      abx once --upload . --download report.txt --timeout 600 -- 'ls > report.txt'

      # Work in a sandbox that has a copy of this git repository. Start a server as a job.
      abx up work --repo . --keep
      abx shell work --timeout 600 -- 'echo done > notes.txt'
      abx job start work -- python3 -m http.server 8000

      # Try something risky in a fork.
      abx up try --from work
      abx kill try

      # Review the changes, merge them into the real repository, and clean up.
      abx diff work --stat
      abx apply work
      abx kill work
      ```

      ## Rules

      - Put the options of abx before `--`. One word after `--` is a shell line, so quote a pipeline as one word.
      - `exec`, `shell` and `once` exit with the command's status. Each call starts a new shell, so `cd` and `export` do not last.
      - Use `abx job start` for a server. `exec 'server &'` waits until the server closes its output.
      - `sudo` needs no password in a local sandbox.
      - Never put a key in a command line. With `--secret NAME@HOST`, a sandbox can use the variable NAME without seeing it.
      - `abx apply` and `abx download` change the user's files, and `abx kill` deletes a sandbox's files. Kill only sandboxes that you created.
      - `abx --json COMMAND` prints one JSON document. An error has `code`, `message` and `suggestion`.
      - `abx COMMAND --help` lists the options. `abx schema COMMAND` adds the result's JSON Schema, and says whether the command destroys anything or costs money.

      ## Commands

      {{ commands }}
    zh: |
      ---
      name: abx
      description: 用 abx 命令行在隔离的沙箱中运行命令。适用于运行不可信代码、安装软件包、运行测试，或在不影响本机的前提下尝试有风险的修改。
      ---

      # 用 abx {{ version }} 操作沙箱

      沙箱是一个隔离的 Linux 环境，有独立的文件、进程和网络。请先运行 `abx doctor`。如果提示没有凭据，在 Linux 上可以给每条命令加上 `--provider local`。使用云端提供方会产生费用。

      ## 常见任务

      ```sh
      # 在当前目录的副本上运行一条命令，并取回一个文件。
      abx once --upload . --download report.txt --timeout 600 -- 'ls > report.txt'

      # 在带有当前 git 仓库副本的沙箱中工作。服务要用后台任务启动。
      abx up work --repo . --keep
      abx shell work --timeout 600 -- 'echo done > notes.txt'
      abx job start work -- python3 -m http.server 8000

      # 在沙箱的副本中尝试有风险的操作。
      abx up try --from work
      abx kill try

      # 审查改动，合并回真实仓库，然后清理。
      abx diff work --stat
      abx apply work
      abx kill work
      ```

      ## 规则

      - abx 自己的选项写在 `--` 之前。`--` 之后只有一个参数时，它会作为一行 shell 命令执行，所以管道要整体加引号。
      - `exec`、`shell` 和 `once` 沿用命令的退出状态。每次调用都是新的 shell，`cd` 和 `export` 不会保留。
      - 启动服务请用 `abx job start`。`exec 'server &'` 会一直等到服务关闭输出。
      - 在本地沙箱中，`sudo` 不需要密码。
      - 不要把密钥写在命令行里。使用 `--secret NAME@HOST`，沙箱可以使用变量 NAME，却读不到它的值。
      - `abx apply` 和 `abx download` 会修改用户的文件，`abx kill` 会删除沙箱的文件。只销毁你自己创建的沙箱。
      - `abx --json COMMAND` 输出一个 JSON 文档。错误包含 `code`、`message` 和 `suggestion`。
      - `abx COMMAND --help` 列出选项。`abx schema COMMAND` 还会给出结果的 JSON Schema，并说明命令是否会删除数据或产生费用。

      ## 命令

      {{ commands }}
