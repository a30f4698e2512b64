# `--repo`, `diff` and `apply`, with the real git on both sides.
defaults: {on: [local-root, local-user, docker, alibaba], needs: [git]}
shared:
  - &repository
    run: |
      git config --global user.name Tester; git config --global user.email tester@example.com
      git init -q -b main app; cd app; mkdir src
      seq 20 > src/numbers; seq 100 140 > moved; echo gone > gone; echo 'echo hi' > tool; echo '*.log' > .gitignore
      git add .; git commit -qm first; echo more >> gone; git commit -qam second
  - &up {run: abx up dev --repo app, creates: S}
scenarios:
  - id: git-shows-inside-what-it-shows-outside
    on: [local-root, local-user, docker, alibaba, cloud]
    steps:
      - *repository
      - run: |
          cd app; git tag -a v1 -m one HEAD~
          git remote add origin https://me:hunter2@example.com/app.git; git config http.extraHeader 'Authorization: hunter2'
          git update-ref refs/remotes/origin/main HEAD~; git branch -q -u origin/main
          git checkout -q -b private; echo hunter2 > private; git add private; git commit -qm private; git checkout -q main
          printf '#!/bin/sh\n# hunter2\nexit 1\n' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit
          echo '*.mine' > ~/ignore; git config --global core.excludesFile ~/ignore
          echo staged >> tool; git add tool; echo unstaged >> tool; rm gone; echo new > 'new file'; ln -s tool link
          echo hunter2 | tee secret.log > secret.mine
          echo 'git status; git log --decorate; git describe; git diff; git diff --cached' > ../look
          sh ../look > ../outside; find .git -type f | sort | xargs sha1sum > ../before
      - *up
      - run: cd app; find .git -type f | sort | xargs sha1sum | diff - ../before
      - run: abx shell dev -- 'touch also.mine' && abx shell dev < look | diff - outside
      - {run: "abx shell dev -- 'pwd; git remote get-url origin; git fsck --no-dangling'", stdout: "/home/user/app\nhttps://example.com/app.git\n"}
      - {run: "abx shell dev -- '{ git cat-file --batch-all-objects --batch; grep -ra . ~; } | grep -ac hunter2'", status: 1, stdout: "0\n"}
      - {run: abx diff dev, stdout: ''}
      - {run: "abx shell dev -- 'git mv src lib && git commit -qm move && git log -1 --format=%an'", stdout: "Tester\n"}
      - {run: abx up dev --repo app, stdout: "${S}\n", stderr: {has: [keeps the files that it has]}}
      - {run: git init -q other; abx up dev --repo other, status: 1, stderr: {has: [E4010, another repository]}}

  - id: diff-and-apply-every-kind-of-change
    on: [local-root, local-user, docker, alibaba, cloud]
    steps:
      - *repository
      - {run: cp -a app copy; abx up dev --repo app, creates: S}
      - run: |
          abx shell dev <<'END'
          sed -i 's/^2$/two/' src/numbers; git mv moved src/here; echo kept > forced.log; git add -f forced.log; git commit -qam work
          rm gone; chmod +x tool; printf '\0\1\2' > image; ln -s src/numbers link; echo skipped > build.log
          printf 'caf\351\n' > "$(printf 'odd \351\nname')"
          END
      - {run: abx diff dev --stat, stdout: {like: '(?s)A forced.log +\+1 -0\nD gone .*A image +binary\nA link .*R moved -> src/here .*M src/numbers +\+1 -1\nM tool .*Files changed: 8', lacks: [build.log]}}
      - run: abx --json diff dev tool
        json:
          files: [{path: tool, change: modified, oldMode: '100644', mode: '100755', binary: false, additions: 0, deletions: 0, runsByItself: false}]
          patch: "diff --git a/tool b/tool\nold mode 100644\nnew mode 100755\n"
          patchEncoding: utf-8
      - {run: "cd app/src; abx diff dev numbers | grep '^[-+]'", stdout: "--- a/src/numbers\n+++ b/src/numbers\n-2\n+two\n"}
      - {run: abx diff dev ../elsewhere, status: 2, stderr: {has: [is not a path in]}}
      - run: cd copy; abx diff dev | git apply
      # The host has gone on working meanwhile.
      - run: for top in app copy; do sed -i 's/^19$/nineteen/' $top/src/numbers; echo mine > $top/notes; done; chmod 600 app/src/numbers
      - {run: abx apply dev src/numbers absent, stdout: {like: '^M src/numbers\nApplied to /'}, stderr: {has: [nothing new at absent]}}
      - {run: abx --json apply dev, stdout: {has: ['"oldPath": "moved"'], lacks: [src/numbers]}, stderr: {has: ['ignored here', forced.log]}}
      - {run: diff -r --no-dereference -x .git app copy && test -x app/tool && stat -c %a app/src/numbers && git -C app diff --cached, stdout: "600\n"}
      # What the host has undone or changed again does not come a second time.
      - run: sed -i 's/^two$/TWO/' app/src/numbers; rm app/image
      - {run: abx apply dev, stdout: "Nothing new to apply.\n"}
      - {run: "abx shell dev -- 'rm -rf .git; sed -i s/^10$/ten/ src/numbers'; abx apply dev", stdout: {like: '^M src/numbers\nApplied'}, stderr: {has: [changed after your last]}}
      - {run: "grep '[A-z]' app/src/numbers; test ! -e app/image", stdout: "TWO\nten\nnineteen\n"}

  - id: a-conflict-changes-nothing-and-a-branch-takes-the-work
    steps:
      - *repository
      - *up
      - run: abx shell dev -- 'sed -i 1s/.*/theirs/ src/numbers; git commit -qam "their commit"; echo loose > loose'
      - run: sed -i 1s/.*/ours/ app/src/numbers; cp -a app before
      - {run: abx apply dev, status: 1, stderr: {has: [E4011, have changed src/numbers, abx apply dev --branch NAME]}}
      - {run: abx --json apply dev, status: 1, stdout: {has: [E4011]}}
      - run: diff -r app before
      - {run: abx apply dev --branch main, status: 2, stderr: {has: [already exists]}}
      - {run: abx apply dev --branch a..b, status: 2, stderr: {has: [cannot be the name]}}
      - {run: abx apply dev --branch fix, stdout: {has: [Made the branch fix]}}
      - run: diff -r -x .git app before && cmp app/.git/index before/.git/index && git -C app fsck --no-dangling
      - {run: 'git -C app log --format=%s main..fix; git -C app show fix:loose', stdout: "Uncommitted work from a sandbox\ntheir commit\nloose\n"}

  - id: once-brings-back-a-branch
    steps:
      - *repository
      - {run: "abx once --repo app --branch try -- 'echo x > made; git add made; git commit -qm made; exit 3'", status: 3, stderr: {has: [Made the branch try]}}
      - {run: git -C app log --format=%s main..try; git -C app status -s; ls ~/.abx/workspaces, stdout: "made\n"}
      - {run: abx once --repo app --branch try true, status: 2, stderr: {has: [already exists]}}
      - {run: abx once --repo app --user root --cwd src --download numbers -- pwd && wc -l < numbers, stdout: "/root/app/src\n20\n"}
      # The sandbox has the only copy of the work, so it stays.
      - run: abx once --repo app --branch late -- 'echo x > made; git init -q empty' 2> said || grep -oP 'apply \K\S+(?= --branch late$)' said
        creates: K
      - {run: abx -q apply $K --branch late > /dev/null && git -C app show late:made, stdout: "x\n"}

  - id: other-kinds-of-repository
    on: [local-user, docker, alibaba]
    steps:
      - *repository
      - run: git -C app worktree add -q -b side ../linked; echo x > linked/new
      - {run: "abx once --repo linked/src --branch back -- 'pwd; git status -sb; rm numbers'", stdout: "/home/user/linked/src\n## side\n?? ../new\n", stderr: {has: [The whole repository]}}
      - {run: git -C app diff --name-status main back, stdout: "A\tnew\nD\tsrc/numbers\n"}
      - run: git clone -q --depth 1 file://$PWD/app shallow; git -C shallow checkout -q --detach
      - {run: "abx -q once --repo shallow --branch back -- 'git log --format=%s; git commit -q --allow-empty -m third' && git -C shallow log --format=%s back", stdout: "second\nthird\nsecond\n"}
      - run: git -C app config uploadpack.allowFilter true; git clone -q --filter=blob:none file://$PWD/app partial
      - {run: abx once --repo partial -- git log --format=%s, stdout: "second\n", stderr: {has: [partial clone]}}
      - run: git init -q -b fresh --object-format=sha256 empty; echo x > empty/file
      - {run: abx -q once --repo empty --branch back -- git status -sb && git -C empty show back:file, stdout: "## No commits yet on fresh\n?? file\nx\n"}
      - run: |
          git init -q -b main long
          for n in $(seq 1005); do printf 'commit refs/heads/main\ncommitter T <t@example.com> %d +0000\ndata 0\n' $n; done | git -C long fast-import --quiet
      - {run: "abx once --repo long --branch back -- 'git rev-list --count HEAD; touch x' && git -C long rev-list --count back", stdout: "1001\n1006\n", stderr: {has: [cut after the newest 1000]}}
      - run: cd app; git -c protocol.file.allow=always submodule -q add ../shallow vendor; echo '*.bin filter=lfs' > .gitattributes; echo x > big.bin
      - {run: abx once --repo app -- ls -A vendor, stdout: '', stderr: {has: ['empty directories: vendor', 'pointers: big.bin']}}
      - {run: abx up dev --repo ., status: 1, stderr: {has: [E4010, git init]}}
      # A repository of the whole home has abx's own keys among its files.
      - {run: git init -q ~; abx once --repo ~ -- ls -A, stdout: ".git\n.gitconfig\n"}

  - id: apply-keeps-to-the-files-of-the-repository
    steps:
      - *repository
      - run: |
          mkdir outside; cd app; ln -s ../outside out.log; echo mine | tee my.log > hidden; git add hidden; git commit -qm hidden
          git update-index --assume-unchanged hidden; echo edited >> hidden
          git config filter.mark.smudge 'touch ~/ran; cat'; git config merge.mark.driver 'touch ~/ran'; git config diff.mark.command 'touch ~/ran'
          git config core.hooksPath tools
      - *up
      - run: "abx shell dev -- ': > .gitignore; echo theirs > my.log; mkdir out.log; echo x > out.log/file; echo theirs > hidden'"
      - {run: abx apply dev, status: 1, stderr: {has: [E4011, 'my.log, out.log/file']}}
      - {run: abx apply dev hidden, status: 1, stderr: {has: [E4011, have changed hidden]}}
      - {run: cat app/my.log app/hidden; ls outside; git -C app status -s, stdout: "mine\nmine\nedited\n"}
      - run: |
          abx shell dev <<'END'
          git checkout -q .; rm -r my.log out.log; mkdir tools .vscode; touch .envrc .vscode/tasks.json; ln -s /etc/passwd away
          echo '* filter=mark merge=mark diff=mark' > .gitattributes; sed -i 1s/.*/theirs/ src/numbers
          for hook in post-index-change reference-transaction; do printf '#!/bin/sh\ntouch ~/ran\n' > tools/$hook; done; chmod +x tools/*
          END
          sed -i 20s/.*/ours/ app/src/numbers
      - {run: abx diff dev > /dev/null, stderr: {has: ['without asking: .envrc, .gitattributes, .vscode/tasks.json, tools/post-index-change']}}
      - {run: abx apply dev > /dev/null, stderr: {has: [without asking, 'lead out of your files: away']}}
      - run: abx -q apply dev && abx -q apply dev --branch hooks && test ! -e ~/ran && grep -q theirs app/src/numbers
      # Git itself adds no such path, so the commit is made by hand.
      - run: |
          abx shell dev <<'END'
          inner=$(printf '100644 blob %s\tconfig\n' "$(git hash-object -w tool)" | git mktree)
          git update-ref HEAD "$(git commit-tree -m bad "$(printf '040000 tree %s\t.GiT\n' "$inner" | git mktree)")"
          END
      - {run: abx apply dev --branch bad, status: 1, stderr: {has: [E4010, were refused, hasDotgit]}}
      - {run: git -C app branch --list bad, stdout: ''}

  - id: line-ends-and-what-cannot-come-back
    on: [local-user]
    steps:
      - *repository
      - run: cd app; git config core.autocrlf true; rm src/numbers; git checkout -q src/numbers; sed -i s/20/ours/ src/numbers
      - *up
      - run: abx shell dev -- 'sed -i 1s/.*/theirs/ src/numbers; git clone -q . nested; mkdir shut; touch shut/file; chmod 0 shut'
      - {run: abx apply dev, stdout: {like: '^M src/numbers\nApplied'}, stderr: {has: ['not applied: nested', "could not open directory 'shut/'"]}}
      - {run: sed -n '1p;$p' app/src/numbers, stdout: "theirs\r\nours\r\n"}
      - {run: abx apply dev --branch all > /dev/null, stderr: {has: ['none of their files: nested']}}

  - id: diff-on-a-terminal
    on: [local-user]
    steps:
      - *repository
      - *up
      - {run: abx diff dev, terminal: [], stdout: {has: [No changes]}}
      - run: abx shell dev -- 'printf "seen\033[2Khidden\r\n" > trick; seq 100 > zlong'
      - {run: "PAGER='sed s/^/paged:/' abx diff dev trick", terminal: [], stdout: {has: ["paged:\e[32m+seen\\u001b[2Khidden\\r"]}}
      - {run: PAGER=absent-pager abx --no-color diff dev trick, terminal: [], stdout: {has: [+seen], lacks: ["\e"]}}

  - id: forks-share-a-baseline
    allowlisted: true
    steps:
      - *repository
      - *up
      - {run: "abx shell dev -- 'echo first > plan'; abx -q apply dev > /dev/null; for name in one two three; do abx up $name --from dev; done", creates: FORKS}
      - run: |
          for fork in $FORKS; do abx shell $fork -- "echo $fork > plan"; done
          for fork in $FORKS; do abx diff $fork | tail -2; done | diff - <(printf '@@ -0,0 +1 @@\n+%s\n' $FORKS)
      # A fork merges from what its parent had already handed over.
      - run: set -- $FORKS; abx apply $1 > /dev/null && grep -qx $1 app/plan
      - {run: set -- $FORKS; abx apply $2, status: 1, stderr: {has: [have changed plan]}}

  - id: a-baseline-lasts-as-long-as-its-sandboxes
    on: [local-user]
    steps:
      - *repository
      - {run: abx up dev --repo app; abx up short --repo app; abx up plain, creates: S}
      - run: abx kill short > /dev/null; touch -d yesterday ~/.abx/workspaces/*; abx once --repo app true; abx diff dev
      - {run: ls ~/.abx/workspaces | wc -l, stdout: "1\n"}
      - {run: 'abx up both --repo app --mount app/src:/src:rw', status: 1, stderr: {has: [without review]}}
      - {run: abx diff plain, status: 1, stderr: {has: [without --repo]}}
      - {run: rm -rf ~/.abx/workspaces; abx apply dev, status: 1, stderr: {has: [E4010, abx download]}}

  - id: a-failed-upload-leaves-no-sandbox
    on: [alibaba]
    steps:
      - *repository
      - {run: abx up dev --repo app, faults: [{request: 'POST .*/files.*pack', do: {status: 400}}], status: 1, stderr: {has: ['[E']}}
      - {run: abx -q status; ls ~/.abx/workspaces, stdout: ''}
