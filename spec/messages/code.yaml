# yaml-language-server: $schema=../../generated/schemas/spec/messages.json
# What abx says about the code interpreter, and about the MCP tools and the policy that came with it.
errors:
  no_interpreter:
    code: NoInterpreter
    message:
      en: No code interpreter answers in sandbox {{ sandbox }}
      zh: 沙箱 {{ sandbox }} 中没有可用的代码解释器
    suggestion:
      en: Make a sandbox with 'abx up NAME -t code-interpreter-v1'. If this is one, 'abx sandbox logs' may say why. On the docker provider, use 'abx exec'.
      zh: 请用“abx up NAME -t code-interpreter-v1”创建沙箱。如果已经是该模板，可用“abx sandbox logs”查看原因。使用 docker 提供方时，请改用“abx exec”。
  interpreter_refused:
    code: InterpreterFailed
    message:
      en: 'The code interpreter refused: {{ reason }}'
      zh: 代码解释器拒绝了请求：{{ reason }}
    suggestion:
      en: Check the language, the directory and the variables. In a local sandbox, kernels log to /tmp/abx-code.log.
      zh: 请检查语言、目录和环境变量。本地沙箱的内核日志位于 /tmp/abx-code.log。
  code_output_too_large:
    code: InterpreterFailed
    message:
      en: The code was interrupted, since a result passed {{ result }} MiB or its output passed {{ total }} MiB
      zh: 单个结果超过 {{ result }} MiB 或总输出超过 {{ total }} MiB，代码已被中断
    suggestion:
      en: Write large output to a file.
      zh: 请把大量输出写入文件。
  context_not_found:
    code: ContextNotFound
    message:
      en: Sandbox {{ sandbox }} has no context '{{ context }}'
      zh: 沙箱 {{ sandbox }} 中没有上下文“{{ context }}”
    suggestion:
      en: "'abx context list {{ sandbox }}' shows its contexts."
      zh: 可用“abx context list {{ sandbox }}”查看现有的上下文。
  code_missing:
    code: Usage
    message:
      en: There is no code to run
      zh: 没有要运行的代码
    suggestion:
      en: Give it as an argument, with --file, or on stdin.
      zh: 请通过参数、--file 或标准输入提供代码。
  code_timed_out:
    code: Timeout
    message:
      en: The code was interrupted after {{ seconds }} s
      zh: 代码在 {{ seconds }} 秒后被中断
    suggestion:
      en: Its variables remain. Give it a longer timeout.
      zh: 其变量仍然保留。请设置更长的超时时间。
  interpreter_not_installed:
    code: InterpreterNotInstalled
    message:
      en: 'Cannot install the code interpreter: {{ cause }}'
      zh: 无法安装代码解释器：{{ cause }}
    suggestion:
      en: It needs Python 3.10 or later in /usr, pip (the package python3-pip), and an index that pip can reach. Then run 'abx --provider local template prepare'.
      zh: 需要 /usr 下有 Python 3.10 或更高版本、pip（python3-pip 软件包），以及 pip 能访问的软件源。之后请运行“abx --provider local template prepare”。
  sandbox_outside_policy:
    code: AccessDenied
    message:
      en: This server lets you use only your own sandboxes, and {{ sandbox }} is not one
      zh: 此服务只允许使用你自己创建的沙箱，{{ sandbox }} 不在其中
    suggestion:
      en: Leave sandbox_id out, or take one from list_sandboxes.
      zh: 请省略 sandbox_id，或从 list_sandboxes 中选择。
  template_outside_policy:
    code: AccessDenied
    message:
      en: This server does not let you start from {{ template }}
      zh: 此服务不允许从 {{ template }} 启动
    suggestion:
      en: Leave the template out.
      zh: 请省略模板。
  sandbox_limit_reached:
    code: RateLimited
    message:
      en: This server's limit on sandboxes is {{ limit }}
      zh: 此服务最多可有 {{ limit }} 个沙箱
    suggestion:
      en: Use one that you have, or end one with kill_sandbox.
      zh: 请使用现有的沙箱，或用 kill_sandbox 终止一个。
  checkpoint_not_found:
    code: TemplateNotFound
    message:
      en: You have no checkpoint {{ checkpoint }}
      zh: 你没有检查点 {{ checkpoint }}
    suggestion:
      en: Pass an id from create_checkpoint. Only your latest {{ limit }} are kept.
      zh: 请传入 create_checkpoint 返回的 ID。只保留最近的 {{ limit }} 个。
  checkpoint_of_another_workspace:
    code: WorkspaceFailed
    message:
      en: Checkpoint {{ checkpoint }} has another copy of the repository than this sandbox
      zh: 检查点 {{ checkpoint }} 与此沙箱使用的不是同一份仓库副本
    suggestion:
      en: Restore it in the sandbox that it was made of, or in a fork of that.
      zh: 请在创建它的沙箱或该沙箱的副本中恢复。
  edit_text_missing:
    code: FileFailed
    message:
      en: old_text is not in {{ path }}
      zh: '{{ path }} 中没有 old_text'
    suggestion:
      en: Read the file again. Spaces and line ends must match too.
      zh: 请重新读取文件。空格和换行符也必须一致。
  edit_text_repeated:
    code: FileFailed
    message:
      en: old_text is in {{ path }} more than once
      zh: old_text 在 {{ path }} 中出现了不止一次
    suggestion:
      en: Include more of the lines around it, or set replace_all.
      zh: 请包含更多前后文，或设置 replace_all。

messages:
  installing_interpreter:
    en: Installing {{ template }} with pip. This is needed only once.
    zh: 正在用 pip 安装 {{ template }}，只需安装一次。
  no_python:
    en: there is no python3 in /usr/bin or /usr/local/bin
    zh: /usr/bin 和 /usr/local/bin 中都没有 python3
  pip_failed:
    en: pip could not download its packages
    zh: pip 无法下载所需的软件包
  interpreter_not_started:
    en: "The code interpreter did not start: {{ cause }}. After an upgrade of Python, run 'abx template prepare' and make a new sandbox."
    zh: 代码解释器未能启动：{{ cause }}。如果升级过 Python，请运行“abx template prepare”并新建沙箱。
  code_ran_as_file:
    en: '{{ reason }}. The code ran as a file, so its variables are not kept.'
    zh: '{{ reason }}。代码已作为文件运行，因此不会保留变量。'
  images_left_out:
    en: 'Images left out: {{ count }}. A call returns up to {{ limit }}, of {{ size }} MiB in all.'
    zh: 已省略 {{ count }} 张图片。每次调用最多返回 {{ limit }} 张，合计不超过 {{ size }} MiB。
  file_is_an_image:
    en: The file is an image ({{ kind }}), and is attached.
    zh: 该文件是图片（{{ kind }}），已作为附件返回。
  job_started:
    en: It runs in the background, with no timeout. Use read_job and stop_job.
    zh: 命令正在后台运行，没有超时限制。请使用 read_job 和 stop_job。
  mcp_workspace_instructions:
    en: Each sandbox has a copy of the user's repository, where commands, code and relative paths start. The user reviews your changes there and applies them.
    zh: 每个沙箱中都有用户仓库的副本，命令、代码和相对路径都以它为起点。用户会审阅你在其中所做的更改并自行应用。
  sandbox_kept_for_review:
    en: Sandbox {{ sandbox }} may have changes that are not applied, so it is kept. Use 'abx diff', 'abx apply' and 'abx kill' on it.
    zh: 沙箱 {{ sandbox }} 中可能有尚未应用的更改，因此已保留。可对它使用“abx diff”“abx apply”和“abx kill”。
  ide_needs_stored_secret:
    en: The server may not get your shell's variables, and no value is written to this file. Store each secret with 'abx secret set'.
    zh: 服务可能得不到你 shell 中的环境变量，密钥的值也不会写入该文件。请用“abx secret set”保存各个密钥。
