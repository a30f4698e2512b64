# 429, 503, a reset and a stall at each request of each command.
# The Alibaba profile is added for `create`, to cover HTTPS, and for the commands that reach envd, whose
# requests differ there. The others send the same requests on both tiers.
shared:
  - &both [served, alibaba]
  - &at_most_one {run: abx -q list | wc -l, stdout: "1\n"}
  - &tree {run: 'mkdir -p tree/sub; echo one > tree/a; echo two > tree/sub/b; chmod +x tree/a'}
defaults: {on: [served], allowlisted: true, sandbox: true}
scenarios:
  - {id: create, on: *both, sandbox: false, strays: 1, sweep: {run: abx create -d, stdout: {like: '^\S+\n$'}}, after_success: [*at_most_one]}
  - {id: once, on: *both, sandbox: false, strays: 1, sweep: {run: abx once echo hi, stdout: "hi\n"}}
  - {id: list, sweep: {run: abx list, stdout: {has: ['${S}']}}}
  - {id: info, sweep: {run: abx info $S, stdout: {has: ['State: running']}}}
  - {id: kill, sweep: {run: abx kill $S}, after_success: [{run: abx -q list, stdout: ''}]}
  - {id: kill-all, sweep: {run: abx kill --all}, after_success: [{run: abx -q list, stdout: ''}]}
  - {id: pause, sweep: {run: abx sandbox pause $S, stdout: {has: [paused]}}, after_success: [{run: abx info $S, stdout: {has: ['State: paused']}}]}
  - {id: resume, steps: [{run: abx sandbox pause $S}], sweep: {run: abx sandbox resume $S}, after_success: [*at_most_one]}
  - {id: fork, strays: 1, sweep: {run: abx sandbox fork $S, stdout: {like: '^\S+\n$'}}}
  - {id: logs, sweep: {run: abx sandbox logs $S, stdout: {has: [Logs for]}}}
  - {id: metrics, sweep: {run: abx sandbox metrics $S, stdout: {has: [Memory]}}}
  - id: snapshot-create
    sweep: {run: abx sandbox snapshot create $S, stdout: {has: [Created snapshot]}}
    after_success: [{run: abx -q sandbox snapshot list | wc -l, stdout: "1\n"}]
  - {id: snapshot-list, sweep: {run: abx sandbox snapshot list, stdout: "No snapshots found\n"}}
  - id: snapshot-delete
    steps: [{run: abx sandbox snapshot create $S | cut -d' ' -f3, save: SNAP}]
    sweep: {run: abx sandbox snapshot delete $SNAP}
    after_success: [{run: abx -q sandbox snapshot list, stdout: ''}]
  - id: exec
    on: *both
    sweep: {run: abx exec $S 'echo ran >> runs; tr a-z A-Z' <<< input, stdout: "INPUT\n"}
    after_success: [{run: abx exec $S cat runs, stdout: "ran\n"}]
  - {id: upload, on: *both, steps: [*tree], sweep: {run: abx upload $S tree/a a}, after_success: [{run: abx exec $S 'test -x a && cat a', stdout: "one\n"}]}
  - {id: download, on: *both, sweep: {run: abx download $S /etc/hostname got >/dev/null && cat got, stdout: "sandbox\n"}}
