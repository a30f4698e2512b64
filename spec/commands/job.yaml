# yaml-language-server: $schema=../../generated/schemas/spec/commands.json
# The `job` commands, which leave a command running in a sandbox and come back to it.
shared:
  - &job {name: job, type: string, help: {en: Job id, zh: 任务 ID}}
  - &owner {name: --user, short: u, type: string, help: {en: User that the job runs as, zh: 运行该任务的用户}}
  - &jobs {profile: native, needs: exec.run}

types:
  StartedJob:
    about: A job that has started.
    fields:
      jobId: {type: string}
      sandboxId: {type: string}

  Job:
    about: A command that was left running.
    fields:
      jobId: {type: string}
      state: {type: string, about: '`running`, `exited`, or `lost` if it ended and left no status.'}
      exitCode: {type: 'integer?', about: 128 + n after death by signal n.}
      startedAt: {type: time}
      command: {type: string}

  JobLog:
    about: A job's stdout and stderr, in the order in which it wrote them.
    fields:
      output: {type: string}
      encoding: {type: string, about: '`utf-8`, or `base64` for bytes that are not UTF-8.'}
      truncated: {type: boolean, about: 'It passed 16 MiB, and only its start is here.'}
      state: {type: string}
      exitCode: {type: 'integer?'}

commands:
  - group: job
    profile: native
    about: {en: 'Run commands in the background, and read their output later', zh: 让命令在后台运行，稍后再查看}

  - <<: *jobs
    command: job start
    effect: destroys
    costs: true
    about: {en: Start a job and print its id, zh: 启动任务并输出其 ID}
    details:
      en: The job's output and status are stored in the sandbox. Options go before the sandbox.
      zh: 任务的输出和退出状态保存在沙箱中，随沙箱一起消失。选项必须写在沙箱之前。
    args:
      - {use: sandbox}
      - {use: command}
      - {use: cwd}
      - {use: user}
      - {use: env}
      - {use: env-file}
      - {name: --keep-alive, type: seconds, min: 1, max: 604800, value_name: SECONDS, help: {en: 'Keep the sandbox alive for at least this many seconds; by default, 300', zh: 让沙箱至少再存活这么久；默认为 300}}
    examples: [abx job start --cwd app --keep-alive 7200 dev -- make test]
    call: {operation: ops.sandbox.jobs.start}
    result: StartedJob
    show: '{{ result.jobId }}'

  - <<: *jobs
    command: job list
    effect: reads
    aliases: [ls]
    about: {en: List the jobs of a sandbox, zh: 列出沙箱中的任务}
    args: [{use: sandbox}, *owner]
    examples: [abx job list dev]
    call: {operation: ops.sandbox.jobs.list, sort: {by: [startedAt]}}
    result: list<Job>
    show:
      empty: {en: No jobs., zh: 没有任务。}
      table:
        - {label: {en: Job, zh: 任务}, value: '{{ item.jobId }}'}
        - {label: {en: State, zh: 状态}, value: '{{ item.state }}{% if item.state == "exited" %} {{ item.exitCode }}{% endif %}'}
        - {label: {en: Started, zh: 开始时间}, value: '{{ item.startedAt | local_time }}'}
        - {label: {en: Command, zh: 命令}, value: '{{ item.command }}'}

  - <<: *jobs
    command: job logs
    effect: reads
    costs: true
    about: {en: Print the output of a job, zh: 输出任务的日志}
    args:
      - {use: sandbox}
      - *job
      - {name: --follow, short: f, type: flag, help: {en: 'Keep printing until the job ends, and reconnect if necessary', zh: 持续输出直到任务结束，连接中断后会自动续传}}
      - *owner
    examples: [abx job logs dev $JOB --follow]
    handler: {function: exec.job_logs}
    result: JobLog

  - <<: *jobs
    command: job wait
    effect: reads
    costs: true
    passes_status: true
    about: {en: 'Wait for a job, and exit with its status', zh: 等待任务结束，并以其退出状态退出}
    args: [{use: sandbox}, *job, *owner]
    examples: [abx job wait dev $JOB]
    call: {operation: ops.sandbox.jobs.wait}
    result: Job
    exit: result.exitCode
    show: {en: 'Job {{ job }} exited with {{ result.exitCode }}', zh: '任务 {{ job }} 已退出，状态为 {{ result.exitCode }}'}

  - <<: *jobs
    command: job stop
    effect: destroys
    about: {en: Stop a job and its child processes, zh: 终止任务及其启动的所有进程}
    details: {en: 'They get SIGTERM, and SIGKILL five seconds later.', zh: 先发送 SIGTERM，五秒后发送 SIGKILL。}
    args: [{use: sandbox}, *job, *owner]
    examples: [abx job stop dev $JOB]
    call: {operation: ops.sandbox.jobs.stop}
    result: Job
    show: {en: 'Job {{ job }} has stopped', zh: '任务 {{ job }} 已终止'}
