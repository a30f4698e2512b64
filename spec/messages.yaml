# Sentences that are neither errors nor a command's result. Each becomes a function in
# `abx::say` that takes its {{ placeholders }}.

# Help and the reference pages
heading_usage: {en: Usage, zh: 用法}
heading_commands: {en: Commands, zh: 命令}
heading_shortcuts: {en: Shortcut, zh: 快捷方式}
heading_aliases: {en: Aliases, zh: 别名}
heading_arguments: {en: Arguments, zh: 参数}
heading_options: {en: Options, zh: 选项}
heading_global_options: {en: Global options, zh: 全局选项}
heading_examples: {en: Examples, zh: 示例}
heading_providers: {en: Providers, zh: 提供方}
heading_feature: {en: Provider feature, zh: 所需的提供方功能}
heading_json: {en: JSON result, zh: JSON 结果}
heading_exit_status: {en: Exit status, zh: 退出状态}
heading_errors: {en: Error codes, zh: 错误码}
heading_settings: {en: Settings, zh: 配置项}
heading_name: {en: Name, zh: 名称}
heading_meaning: {en: Meaning, zh: 说明}
heading_variables: {en: Variables, zh: 环境变量}
heading_default: {en: Default, zh: 默认值}
help_default: {en: '[default: {{ value }}]', zh: '[默认：{{ value }}]'}
help_choices: {en: '[values: {{ choices }}]', zh: '[可选值：{{ choices }}]'}
help_aliases: {en: '[alias: {{ aliases }}]', zh: '[别名：{{ aliases }}]'}
exits_standard:
  en: 0 on success and 1 on any error, as in the E2B CLI. With `--json`, the status of the [error code](errors.md).
  zh: 与 E2B CLI 一致：成功为 0，出错为 1。使用 `--json` 时，取[错误码](errors.md)对应的状态。
exits_by_code: {en: '0 on success, otherwise the status of the [error code](errors.md).', zh: '成功为 0，否则取[错误码](errors.md)对应的状态。'}

# Diagnostics
label_error: {en: 'error: ', zh: 错误：}
label_suggestion: {en: 'Suggestion: ', zh: 建议：}
confirm_choices: {en: '[y/N]', zh: '[y/N]'}
former_name: {en: "'{{ name }}' is deprecated; use 'abx {{ command }}'.", zh: '“{{ name }}”已弃用，请使用“abx {{ command }}”。'}
option_ignored: {en: '{{ name }} is deprecated and has no effect.', zh: '{{ name }} 已弃用，不再起作用。'}
surplus_ignored: {en: 'Ignoring {{ count }} surplus argument(s).', zh: '已忽略 {{ count }} 个多余的参数。'}
list_cut_short: {en: 'The list stops at {{ count }} entries, and there are more. Use --limit to change.', zh: '列表只包含前 {{ count }} 项，后面还有更多。可用 --limit 调整。'}
settings_ignored: {en: 'Ignoring {{ path }}: {{ cause }}', zh: '已忽略 {{ path }}：{{ cause }}'}
stray_setting: {en: "'{{ name }}' in config.toml is no setting, and has no effect.", zh: 'config.toml 中的“{{ name }}”不是有效的配置项，不起作用。'}
option_after_id: {en: "'{{ word }}' is taken as the command. Options of abx go before the sandbox id.", zh: '“{{ word }}”被当作命令执行。abx 的选项必须写在沙箱 ID 之前。'}
project_chose_this_machine: {en: './.env chooses a provider that runs on this machine. Give --provider to choose for yourself.', zh: ./.env 选择了在本机运行的提供方。可用 --provider 自行指定。}
script_complained: {en: 'The result may be incomplete: {{ complaint }}', zh: '结果可能不完整：{{ complaint }}'}
retrying: {en: '{{ cause }}; trying again in {{ seconds }} s', zh: '{{ cause }}；{{ seconds }} 秒后重试'}
not_sent_again: {en: 'The request may have been carried out, so it was not sent again; check before you repeat it.', zh: 该请求可能已被执行，因此没有重发；重复操作前请先确认。}
session_options_unused: {en: '--user and --cwd apply to a terminal, so --detach leaves them unused.', zh: --user 和 --cwd 只作用于终端，与 --detach 一起使用时无效。}
stream_reattaching:
  en: 'Lost the output of pid {{ pid }} ({{ cause }}). Reattaching; some output may be missing.'
  zh: 'pid {{ pid }} 的输出流已中断（{{ cause }}）。正在重新连接，部分输出可能丢失。'
stdin_unsupported:
  en: |-
    e2b: Warning: Piped stdin is not supported by this sandbox version.
    e2b: Rebuild your template to pick up the latest sandbox version.
    e2b: Ignoring piped stdin.
  zh: |-
    e2b: 警告：此沙箱版本不支持通过管道传入标准输入。
    e2b: 请重新构建模板以获得最新的沙箱版本。
    e2b: 已忽略管道输入。
waiting_for_stdin: {en: 'Waiting for standard input to end. Add < /dev/null if the command needs none.', zh: 正在等待标准输入结束。如果命令不需要输入，请加上 < /dev/null。}
signal_not_delivered: {en: 'Could not stop the command: {{ cause }}', zh: '无法停止该命令：{{ cause }}'}
renewal_failed: {en: 'Could not extend the life of sandbox {{ sandbox }}: {{ cause }}', zh: '无法延长沙箱 {{ sandbox }} 的存活时间：{{ cause }}'}
removal_failed:
  en: 'Could not remove sandbox {{ sandbox }}, which will end at its timeout: {{ cause }}'
  zh: '无法删除沙箱 {{ sandbox }}，它将在超时后自行结束：{{ cause }}'
keys_lost: {en: 'Some keystrokes were not delivered: {{ cause }}', zh: '部分按键未能送达：{{ cause }}'}
terminal_killed: {en: Terminal session was killed by user, zh: 终端会话已被用户终止}
serving: {en: 'Serving provider {{ provider }} at {{ url }}. Press Ctrl-C to stop.', zh: '正在 {{ url }} 上提供 {{ provider }} 的服务。按 Ctrl-C 停止。'}
serving_in_clear: {en: 'This address is open to other machines, and the traffic is not encrypted.', zh: 其他机器也能访问该地址，且流量未加密。}
capabilities_assumed: {en: "No manifest of template {{ template }} is installed, so these are the default capabilities.", zh: '未安装模板 {{ template }} 的清单，因此显示的是默认能力。'}
input_not_echoed: {en: 'This terminal cannot show asterisks, so what you type stays hidden.', zh: 该终端无法显示星号，输入的内容不会显示。}
ask_value: {en: 'Value for {{ key }} (Enter cancels): ', zh: '{{ key }} 的值（直接按回车取消）：'}
wizard_intro: {en: 'Press Enter to keep the value in brackets or to skip, and Ctrl-C to leave without saving.', zh: 按回车保留方括号中的值或跳过；按 Ctrl-C 退出且不保存。}
wizard_step: {en: '{{ step }}/{{ steps }} {{ question }}{{ current }}: ', zh: '{{ step }}/{{ steps }} {{ question }}{{ current }}：'}
wizard_api_key: {en: 'Sandbox API key (sandbox_api_key / ABX_SANDBOX_API_KEY, input masked)', zh: 沙箱 API 密钥（sandbox_api_key / ABX_SANDBOX_API_KEY，以星号显示）}
wizard_region: {en: Region, zh: 地域}
wizard_namespace: {en: ACR namespace (needed by abx template install / build / deploy), zh: ACR 命名空间（abx template install / build / deploy 需要）}
wizard_key_id: {en: Alibaba Cloud AccessKey ID (template deploy / ACR push), zh: 阿里云 AccessKey ID（用于部署模板和推送 ACR）}
wizard_key_secret: {en: Alibaba Cloud AccessKey Secret (input masked), zh: 阿里云 AccessKey Secret（以星号显示）}
wizard_llm_key: {en: 'LLM API key (DashScope/ModelStudio, input masked)', zh: 大模型 API 密钥（DashScope / 百炼，以星号显示）}
still_overridden: {en: '{{ name }} in {{ place }} still overrides {{ key }}.', zh: '{{ place }} 中的 {{ name }} 仍会覆盖 {{ key }}。'}
group_other: {en: Other, zh: 其他}
ask_name: {en: 'Name of the template [{{ default }}]: ', zh: '模板名称 [{{ default }}]：'}
ask_choice: {en: '{{ option }}  {{ menu }}: ', zh: '{{ option }}  {{ menu }}：'}
case_python: {en: Python with a named command, zh: 带命名命令的 Python 环境}
case_node: {en: Node.js with named commands, zh: 带命名命令的 Node.js 环境}
case_minimal: {en: Just an image and a manifest, zh: 只有镜像和清单}
resolved_by_index: {en: "Resolved '{{ name }}' via the template index: {{ reference }}", zh: '已通过模板索引解析“{{ name }}”：{{ reference }}'}
index_is_stale: {en: 'Using the index as it was at {{ time }}. {{ cause }}', zh: '正在使用 {{ time }} 缓存的索引。{{ cause }}'}
source_is_stale: {en: 'Using an earlier download of {{ source }}. {{ cause }}', zh: '正在使用之前下载的 {{ source }}。{{ cause }}'}
uploading: {en: Uploading, zh: 正在上传}
downloading: {en: 'Downloading {{ path }}', zh: '正在下载 {{ path }}'}
special_file_skipped: {en: 'Leaving out {{ path }}, which is no file, directory or link.', zh: '已跳过 {{ path }}：它不是文件、目录或链接。'}

# Parts of errors
name_not_text: {en: 'its name is not UTF-8; give the full destination path', zh: 文件名不是 UTF-8；请给出完整的目标路径}
malformed_listing: {en: the listing is malformed, zh: 列表格式有误}
header_too_large: {en: an archive header is larger than 1 MiB, zh: 归档头部超过 1 MiB}
tree_too_large: {en: 'a tree may have at most {{ entries }} entries and {{ depth }} levels', zh: '目录树最多包含 {{ entries }} 项、{{ depth }} 层'}
later_format: {en: '{{ path }} was written by a later abx; upgrade to use it', zh: '{{ path }} 由更新版本的 abx 写入，请升级后再使用'}
name_reserved: {en: 'it is the name of the built-in template', zh: 这是内置模板的名称}
lock_held: {en: another abx has been changing it for 10 s, zh: 另一个 abx 已占用该文件 10 秒}
not_a_table: {en: '{{ name }} is not a table', zh: '{{ name }} 不是一个表'}
not_a_directory: {en: it is not a directory, zh: 不是目录}
not_in_braces: {en: it does not begin with a brace, zh: 不是以花括号开头}
later_schema: {en: 'schema_version {{ version }} needs a later abx; upgrade it', zh: 'schema_version {{ version }} 需要更新版本的 abx，请升级'}
not_on_github: {en: 'the repo of {{ name }} is not on GitHub', zh: '{{ name }} 的 repo 不在 GitHub 上'}
entry_escapes: {en: "the archive's entry '{{ path }}' would lie outside its directory", zh: '归档中的“{{ path }}”位于其目录之外'}
file_shrank: {en: it shrank while it was being read, zh: 读取期间文件变小了}
cannot_reread: {en: 'the upload broke off, and a pipe cannot be read twice', zh: 上传中断，而管道无法重复读取}
kinds_differ: {en: 'one side is a directory and the other is not', zh: 一方是目录而另一方不是}
place_environment: {en: the environment, zh: 环境变量}
place_option: {en: the command line, zh: 命令行}
place_default: {en: the defaults, zh: 默认值}
place_line: {en: '{{ path }}, line {{ line }}', zh: '{{ path }} 第 {{ line }} 行'}
exit_status: {en: 'exit status {{ status }}', zh: '退出状态 {{ status }}'}
no_reason: {en: no reason given, zh: 未说明原因}
no_start_event: {en: the stream does not begin with a start event, zh: 数据流不是以 start 事件开始的}
unexpected_json: {en: 'it is not the expected JSON (line {{ line }}, column {{ column }})', zh: '不是预期的 JSON（第 {{ line }} 行第 {{ column }} 列）'}
pages_repeat: {en: its pages never end, zh: 分页永远不会结束}
larger_than: {en: 'it is larger than {{ limit }}', zh: '大小超过 {{ limit }}'}
not_a_file: {en: it is not a regular file, zh: 不是普通文件}
not_text: {en: it is not UTF-8 text, zh: 不是 UTF-8 文本}
not_saved_as_text: {en: it is not UTF-8 text; save the file as UTF-8, zh: 不是 UTF-8 文本，请将文件另存为 UTF-8}
not_an_assignment: {en: 'write {{ name }}=value', zh: '请写成 {{ name }}=value'}
not_empty: {en: it is empty, zh: 不能为空}
unclosed_quote: {en: its quote is not closed, zh: 引号没有闭合}
not_one_of: {en: "'{{ value }}' is not one of {{ choices }}", zh: '“{{ value }}”不是以下之一：{{ choices }}'}
unsupported_format: {en: 'Unsupported output format: {{ value }}; use pretty or json', zh: '不支持的输出格式：{{ value }}；请使用 pretty 或 json'}
not_a_number: {en: "Invalid numeric value '{{ value }}'", zh: '“{{ value }}”不是有效的数字'}
not_an_integer: {en: "Invalid integer value '{{ value }}'", zh: '“{{ value }}”不是有效的整数'}
not_a_boolean: {en: "Invalid boolean value '{{ value }}'; use true or false", zh: '“{{ value }}”不是有效的布尔值，请使用 true 或 false'}
below_minimum: {en: 'it must be at least {{ min }}', zh: '不能小于 {{ min }}'}
above_maximum: {en: 'it must be at most {{ max }}', zh: '不能大于 {{ max }}'}
not_a_time: {en: "'{{ value }}' is not a time like 2026-01-02T03:04:05Z", zh: '“{{ value }}”不是形如 2026-01-02T03:04:05Z 的时间'}
not_a_pair: {en: 'each entry must be KEY=VALUE', zh: 每一项都必须是 KEY=VALUE}
not_a_filter: {en: 'write key=value pairs joined by commas, each key once and no side empty', zh: 请写成以逗号分隔的 key=value，键不能重复，等号两侧不能为空}
not_a_sandbox_id: {en: "'{{ value }}' is not a sandbox id, which has 1 to 128 letters, digits, - or _", zh: '“{{ value }}”不是沙箱 ID（应为 1 至 128 个字母、数字、- 或 _）'}
not_a_template: {en: "'{{ value }}' cannot name a template", zh: '“{{ value }}”不能作为模板名称'}
not_a_url: {en: 'write http(s)://host[:port][/path], with no user, password or query', zh: '请写成 http(s)://host[:port][/path]，不要包含用户名、密码或查询参数'}
not_a_host: {en: "'{{ value }}' is not a host name; leave out https:// and any path", zh: '“{{ value }}”不是主机名；请去掉 https:// 和路径'}
not_a_region: {en: "'{{ value }}' is not a region like cn-hangzhou", zh: '“{{ value }}”不是形如 cn-hangzhou 的地域'}
not_header_text: {en: it has characters that an HTTP header cannot carry, zh: 含有 HTTP 请求头无法携带的字符}
