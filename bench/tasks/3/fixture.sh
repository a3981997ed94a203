#!/usr/bin/env bash
# Builds this set's tree, the same on every run. Usage: fixture.sh DIR (new or empty).
source "$(dirname "$0")/../tree.sh"

# A mail and proxy server: configs under git, logs, spools and snapshots.
repo /{log,spool,snap,state,keys,ops,home}/
w etc/proxy/blog.conf 'listen 443;' 'server_name blog.example.org;' 'ssl on;'; w etc/sshd.cfg '# remote login' 'Port 2201' '' 'PermitRootLogin yes' '#UseDNS no' 'MaxAuthTries 6' '# end of file'; ci 2025-01-06 'Petra Novak' 'Snapshot base config'
w etc/proxy/wiki.conf 'listen 80;' 'server_name wiki.example.org;' 'proxy_pass 10.0.0.5;'; ci 2025-01-21 'Sam Adeyemi' 'Publish the wiki'
w etc/limits.cfg nofile=4096 nproc=512; ci 2025-02-04 赵岩 'Cap open handles'; git branch tuning-done
w etc/proxy/extra/api.conf 'listen 8443;' 'server_name api.example.org;' 'proxy_pass 10.0.0.5;' 'mirror 10.0.0.51;'; ci 2025-02-19 'Sam Adeyemi' 'Route partner traffic'
git switch -qc ipv6; w etc/v6.cfg enabled=1; ci 2025-02-25 赵岩 'Try dual stack'; git switch -q main
echo 'swappiness=10' >>etc/limits.cfg; ci 2025-03-03 'Petra Novak' 'Calm the memory manager'
w etc/accounts 'root:x:0:0::/root:/bin/bash' 'postfix:x:104:104::/var/spool:/usr/sbin/nologin' 'petra:x:1000:1000::/home/petra:/bin/zsh' 'yanz:x:1001:1001::/home/yanz:/bin/bash' 'vmail:x:900:900::/srv:/usr/sbin/nologin'; ci 2025-03-11 'Petra Novak' 'Record local logins'
echo 'gzip on;' >>etc/proxy/blog.conf; git add etc; echo core=0 >>etc/limits.cfg
rows log/mail.log 3301 96 'printf "2025-03-14 %02d:%02d:00 Q%d to=%s@%s status=%s\n", int((i-1)/4), (i-1)%4*15+2, 7000+i, P("ann|bo|cy|di"), P("alpha.test|alpha.test|alpha.test|beta.test|beta.test|gamma.test"), P("sent|sent|sent|bounced|deferred")'
rows log/fw.log 808 110 'printf "%s SRC=172.16.4.%d DPT=%s\n", P("DROP|DROP|ACCEPT"), 2+R(1+R(12)), P("22|22|2222|443|3306")'
w log/kern.log 'k01 eth0 up' 'k02 Disk sda slow' 'k03 fan ok' 'k04 pressure rising' 'k05 Killed process 881' 'k06 reclaimed' 'k07 restart queued' 'k08 DISK sdb retry' 'k09 disk sdb offline' 'k10 idle'
w log/cron.log.1 rotated; w log/cron.log.2 older; bin log/debug.log 250000; printf '%s\n' 'b01 ok' 'b02 panic: no root' 'b03 ok' | gzip -n >log/boot.1.gz; printf '%s\n' 'b04 ok' 'b05 panic: bad fs' | gzip -n >log/boot.2.gz
w spool/in/a1.eml one; w spool/in/a2.eml two; w spool/held/b7.eml three; w spool/held/退信.eml four; mkdir -p spool/retry spool/in/later
bin home/petra/core.4411 700000; bin 'home/yanz/vpn notes.odt' 30000; bin home/yanz/值班表.xls 20000; w home/petra/.vimrc 'set nu'; w home/yanz/.zprofile 'umask 077'; bin home/guest/todo.org 100
w state/services.json '{"services":[{"name":"postfix","up":true,"mem":120},{"name":"dovecot","up":false,"mem":0},{"name":"haproxy","up":true,"mem":64},{"name":"clamd","up":true,"mem":910},{"name":"redis","up":false,"mem":0}]}'
w state/agent.json '{"interval":30,"upstream":{"region":"eu-north","retries":5}}'
w state/disks.csv mount,size_gb,used_gb /boot,2,1 /srv,500,460 /opt,100,83 /backup,2000,700; w state/机柜.csv 主机,机房,内存 mx1,北京,32 mx2,上海,64 lb1,北京,16 db9,广州,128 lb2,北京,16
w ops/rotate.sh 'echo r'; w ops/failover.sh 'echo f'; w ops/mounthelper x; w ops/allow.lst 10.0.0.20 10.0.0.3 10.0.0.100 10.0.0.9; printf 'hello\r\nmaintenance tonight\r\n' >ops/banner.txt; chmod 755 ops/*.sh; chmod 4755 ops/mounthelper
w keys/mx.key sample1; w keys/dkim.key sample2; w keys/vpn.key sample3; w keys/mx.crt sample4; chmod 600 keys/mx.key; chmod 640 keys/vpn.key
ln -s ../etc/proxy/wiki.conf ops/site.link; ln -s ../etc/retired.conf ops/stale.link
w zones/fwd.zone a; w zones/rev.zone b; w zones/named.opts c; pack snap/dns.tgz zones; w rules/spam.cf s; w rules/virus.cf v; pack snap/filters.zip rules
for n in 1 2 3 4 5; do bin snap/db-$n.dump 500; done
settle 2025-03-12; day 2025-01-09 snap/db-4.dump; day 2025-01-28 snap/db-5.dump; day 2025-02-10 snap/db-1.dump; day 2025-02-24 snap/db-2.dump
