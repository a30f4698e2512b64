# yaml-language-server: $schema=../../generated/schemas/spec/messages.json
# Errors and messages about background jobs.
errors:
  sandbox_ended:
    code: CommandResultUnknown
    message:
      en: Sandbox {{ sandbox }} ended before the command did
      zh: 沙箱 {{ sandbox }} 在命令结束前已终止
    suggestion:
      en: It was killed, or reached its timeout. Its files are gone.
      zh: 它被终止或已超时，其中的文件已不存在。
  job_lost:
    code: CommandResultUnknown
    message:
      en: Job {{ job }} has ended and left no status
      zh: 任务 {{ job }} 已结束，但没有留下退出状态
    suggestion:
      en: The process that records its status was killed, the sandbox was restarted, or the disk was full. 'abx job logs' has the output.
      zh: 可能是看护进程被终止、沙箱重启过，或磁盘已满。可用“abx job logs”查看输出。
  job_not_stopped:
    code: CommandResultUnknown
    message:
      en: Job {{ job }} still runs after SIGKILL
      zh: 发送 SIGKILL 后任务 {{ job }} 仍在运行
    suggestion:
      en: It may have changed its user. 'abx kill' ends the whole sandbox.
      zh: 它可能已切换用户。“abx kill”可以终止整个沙箱。
  job_not_found:
    code: ProcessNotFound
    message:
      en: The sandbox has no job {{ job }}
      zh: 沙箱中没有任务 {{ job }}
    suggestion:
      en: "'abx job list' shows them. A job started with --user needs it here too."
      zh: 可用“abx job list”查看任务。用 --user 启动的任务，这里也要指定 --user。

messages:
  job_ends_with_sandbox:
    en: The sandbox ends in {{ seconds }} s, and the job with it. --keep-alive gives it longer.
    zh: 沙箱将在 {{ seconds }} 秒后结束，任务也会随之结束。可用 --keep-alive 延长。
  trying_again:
    en: '{{ cause }}. Trying again.'
    zh: '{{ cause }}。正在重试。'
