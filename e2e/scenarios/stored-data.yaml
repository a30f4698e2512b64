# What a release has stored must open, whole, in every later one. `../format-1/` has the records of a
# `~/.abx` as commit 74a111c wrote them for root. The trees beside them need owners, so they are made here.
defaults: {on: [local-root], needs: [/bin/busybox]}
scenarios:
  - id: format-1-opens
    steps:
      - run: |
          (umask 077; cp -r --no-preserve=mode $E2E/format-1/. ~/.abx)
          first_id=1879048192
          mkdir -p root/{etc,home/user,root,run,tmp,var/tmp}; chmod 1777 root/tmp root/var/tmp
          for name in bin sbin lib lib64; do ln -s usr/$name root/$name; done
          printf 'root:x:0:0:root:/root:/bin/bash\nuser:x:1000:1000:user:/home/user:/bin/bash\n' > root/etc/passwd
          printf 'root:x:0:\nuser:x:1000:\n' > root/etc/group
          echo saved work > root/home/user/note; chown -R 1000:1000 root/home/user
          tar -cf ~/.abx/local/snapshots/s837f9af6cb7177d41398/files.tar --numeric-owner -C root $(ls root)

          mkdir root/{dev,proc,usr}; echo paused work > root/home/user/note
          chown -hR $first_id:$first_id root; chown -R $((first_id + 1000)):$((first_id + 1000)) root/home/user
          sandbox=~/.abx/local/sandboxes/l0ba8c7503c1169f43cb9
          mkdir -m 777 $sandbox/fs; mv root $sandbox/fs

          layer=$(echo ~/.abx/local/layers/*)
          mkdir -m 777 $layer/fs; install -D /bin/busybox $layer/fs/root/bin/sh; chown -R $first_id:$first_id $layer/fs/root
      - {run: for key in provider region http_timeout sandbox_api_key; do ABX_PROVIDER= abx config get $key; done, stdout: {has: [local, cn-beijing, '45', 'sto***123']}}
      - {run: abx provider doctor hosted --no-handshake; abx provider config hosted get place, stdout: {has: [ok   integrity, attic]}}
      - {run: abx --json list --state paused, json: [{sandboxId: l0ba8c7503c1169f43cb9, metadata: {abx_name: kept, team: a}, ...: 0}]}
      - {run: abx up kept, creates: S}
      - {run: "abx exec $S 'cat note; echo $COLOR'", stdout: "paused work\nblue\n"}
      - {run: "abx once -t saved 'cat note; echo $COLOR'", stdout: "saved work\nblue\n"}
      - {run: "abx once -t tiny 'echo $FROM_IMAGE'", stdout: "yes\n"}
      - {run: abx sandbox snapshot delete saved && abx template delete tiny -y, stdout: {has: [saved, tiny]}}
