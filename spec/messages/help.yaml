# yaml-language-server: $schema=../../generated/schemas/spec/messages.json
# Errors and messages about help and the reference pages.
messages:
  heading_usage:
    en: Usage
    zh: 用法
  heading_commands:
    en: Commands
    zh: 命令
  heading_other_commands:
    en: Other commands
    zh: 其他命令
  heading_shortcuts:
    en: Shortcut
    zh: 快捷方式
  heading_aliases:
    en: Aliases
    zh: 别名
  heading_arguments:
    en: Arguments
    zh: 参数
  heading_options:
    en: Options
    zh: 选项
  heading_global_options:
    en: Global options
    zh: 全局选项
  heading_examples:
    en: Examples
    zh: 示例
  heading_providers:
    en: Providers
    zh: 提供方
  heading_feature:
    en: Provider feature
    zh: 所需的提供方功能
  heading_json:
    en: JSON result
    zh: JSON 结果
  heading_exit_status:
    en: Exit status
    zh: 退出状态
  heading_errors:
    en: Error codes
    zh: 错误码
  heading_settings:
    en: Settings
    zh: 配置项
  heading_name:
    en: Name
    zh: 名称
  heading_meaning:
    en: Meaning
    zh: 说明
  heading_variables:
    en: Variables
    zh: 环境变量
  heading_default:
    en: Default
    zh: 默认值
  help_default:
    en: '[default: {{ value }}]'
    zh: '[默认：{{ value }}]'
  help_choices:
    en: '[values: {{ choices }}]'
    zh: '[可选值：{{ choices }}]'
  help_aliases:
    en: '[alias: {{ aliases }}]'
    zh: '[别名：{{ aliases }}]'
  heading_description:
    en: Description
    zh: 说明
  heading_effect:
    en: Effect
    zh: 影响
  heading_see_also:
    en: See also
    zh: 另请参阅
  about_errors:
    en: Every error code and its exit status
    zh: 所有错误码及其退出状态
  about_settings:
    en: Every setting, with its variables and its default
    zh: 所有配置项及其环境变量和默认值
  effect_reads:
    en: It only reads.
    zh: 只读。
  effect_changes:
    en: It creates or changes something.
    zh: 会创建或修改内容。
  effect_destroys:
    en: It may delete or replace something.
    zh: 可能删除或覆盖内容。
  effect_costs:
    en: A cloud may charge for it.
    zh: 云服务可能因此计费。
  exits_passed_on:
    en: 'The exit status of the command that it ran. If abx itself fails:'
    zh: 所运行的命令结束时，沿用该命令的退出状态。其他情况：
  exits_standard:
    en: 0 on success and 1 on an error, as in the E2B CLI. Under --json an error has the status below.
    zh: 与 E2B CLI 一致，成功为 0，出错为 1。使用 --json 时，错误的退出状态见下表。
  exits_by_code:
    en: 0 on success, otherwise the status of the error.
    zh: 成功为 0，出错时的退出状态见下表。
  heading_environment_only:
    en: Variables that only the environment sets
    zh: 只能通过环境设置的变量
