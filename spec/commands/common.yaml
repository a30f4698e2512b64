# yaml-language-server: $schema=../../generated/schemas/spec/commands.json
# Result types that the generated glue itself uses.
types:
  OutcomeStatus:
    about: What became of one id.
    enum: [success, skipped, error]

  Success:
    about: The result of a command that has nothing to return.
    fields:
      status: {type: string, about: Always `success`.}
      message: {type: string}

  Failure:
    about: What any command prints under --json when it fails.
    fields:
      status: {type: string, about: Always `error`.}
      message: {type: string}
      code: {type: string}
      suggestion: {type: string}

  Outcome:
    about: What became of one of several ids.
    fields:
      id: {type: string}
      status: {type: OutcomeStatus}
      message: {type: string}
      code: {type: 'string?'}
