#!/usr/bin/env bash
# Builds this set's tree, the same on every run. Usage: fixture.sh DIR (new or empty).
source "$(dirname "$0")/../tree.sh"
bin() { w "$1" "$2"; head -c "$(($2 - ${#2} - 1))" /dev/zero >>"./$1"; }   # not sparse, so that du agrees with ls

# A public library's IT folder. The repository tracks opac/ and CHANGES.md.
repo /{logs,catalogue,scans,backups,scripts,notices,etc,spool,keys}/
w CHANGES.md '# Changes'; w opac/search.php '<?php' '$host = "old-opac.example.com";' '$limit = 20;'; w opac/telnet.php '<?php // text terminal'
ci 2025-01-06 'Helen Ward' 'Start the catalogue site'
w opac/loans.php '<?php' '$period = 21;' '// FIXME count closed days'; ci 2025-01-17 'Tariq Aziz' 'Show current loans'; git tag v0.9; git branch old-theme
w opac/views/footer.html '<a href="https://old-opac.example.com/help">Help</a> <a href="https://old-opac.example.com/faq">FAQ</a>'; w opac/views/header.html '<h1>Town Library</h1>'
ci 2025-02-03 林晓 'Add page templates'
echo '$grace_days = 3;' >>opac/loans.php; ci 2025-02-14 'Tariq Aziz' 'Go easier on late returns'
rm opac/telnet.php; w opac/holds.php '<?php' '$max_holds = 8;'; echo '- holds' >>CHANGES.md; ci 2025-02-26 'Helen Ward' 'Let patrons reserve titles'; git tag v1.0
git switch -qc ebooks; w opac/epub.php '<?php // reader'; ci 2025-03-04 林晓 'Sketch the EPUB reader'
echo '$drm = false;' >>opac/epub.php; ci 2025-03-08 林晓 'Lend digital copies'; git switch -q main
echo '$fuzzy = true;' >>opac/search.php; ci 2025-03-12 'Helen Ward' 'Tolerate misspelled authors'
w opac/views/print.css 'nav { display: none; }'; ci 2025-03-21 林晓 'Tidy printed receipts'
echo '$renewals = 2;' >>opac/loans.php; ci 2025-04-02 'Tariq Aziz' 'Cap renewals at two'
echo '$notify = true;' >>opac/holds.php; git add opac/holds.php
echo '<p>test banner</p>' >>opac/views/header.html; echo '$debug = 1;' >>opac/search.php; w opac/fines.php '<?php // draft'; w todo.org '* order toner'

rows logs/circulation.log 311 140 'printf "2025-04-%02d %02d:%02d:00 tx-%d %s branch=%s card=P%d\n", 7+int((i-1)/35), 9+int((i-1)%35/4), (i-1)%35%4*15, 3000+i, P("CHECKOUT|CHECKOUT|CHECKOUT|RETURN|RETURN|RENEW|HOLD"), P("central|central|central|harbour|hillside|hillside|mobile"), 700+R(1+R(24))'
rows logs/opac-access.log 97 220 'printf "192.0.2.%d - - [08/Apr/2025:%02d:%02d:00 +0000] \"%s %s HTTP/1.1\" %s %d\n", 10+R(1+R(16)), 8+int(i/20), i%20*3, P("GET|GET|GET|POST"), P("/search|/search|/search|/account|/holds|/events|/renew"), P("200|200|200|200|200|302|401|404|500"), 300+R(9000)'
rows logs/kiosk.log 59 70 'l = P("INFO|INFO|INFO|INFO|WARN|ERROR"); printf "2025-04-09 %02d:%02d:30 %s ev-%d kiosk-%s %s\n", 9+int(i/10), i%10*6, l, 100+i, P("a|b|c"), l=="INFO" ? "item scanned" : P("Paper Jam in tray|paper jam cleared|card unreadable|tag not found")'
w logs/rotated/sip-jan.log 'login ok' 'login denied'; w logs/rotated/sip-feb.log 'login ok'; w 'logs/rotated/sip march.log' 'login denied' 'login denied'
rows logs/rotated/mailer.log 13 45 'printf "msg-%d %s\n", i, P("sent|sent|sent|bounced")'; gzip -n logs/rotated/mailer.log

w catalogue/books.csv barcode,title,genre,year,copies B101,Middlemarch,fiction,1871,3 B102,Cosmos,science,1980,12 B103,Beloved,fiction,1987,5 B104,Hiroshima,history,1946,2 B105,Matilda,children,1988,14 B106,Longitude,science,1995,1 B107,Persuasion,fiction,1817,4 B108,Rubicon,history,2003,6 B109,Holes,children,1998,9
w catalogue/loans.csv loan,barcode,card,due,fine L01,B103,P704,2025-03-11,2.40 L02,B105,P711,2025-04-20,0 L03,B102,P704,2025-02-27,5.25 L04,B105,P702,2025-04-02,0.60 L05,B108,P719,2025-03-30,1.50 L06,B103,P711,2025-04-15,0 L07,B101,P702,2025-03-18,3.10
w catalogue/读者.csv 姓名,分馆,年龄,借阅量 许诺,城东,34,52 韩梅,城西,12,8 邓超,城东,67,120 曹颖,江北,25,31 彭亮,城西,41,96 苏晴,江北,16,15 袁野,城东,9,23
w catalogue/branches.json '[' ' {"name":"Central","seats":180,"sunday":true,"services":["wifi","printing","makerspace"]},' ' {"name":"Harbour","seats":45,"sunday":false,"services":["wifi"]},' ' {"name":"Hillside","seats":60,"sunday":true,"services":["wifi","3d-printing"]},' ' {"name":"Meadow","seats":25,"sunday":false,"services":["printing"]}' ']'
rows catalogue/requests.jsonl 71 26 'printf "{\"id\":\"rq-%02d\",\"format\":\"%s\",\"status\":\"%s\"}\n", i, P("book|book|book|dvd|audio"), P("open|open|filled")'
w catalogue/shelf_scan.txt B107 B102 B109 B777 B101 B105 B102; w catalogue/on_loan.txt B105 B103 B108 B102 B104
w catalogue/subjects.txt Poetry Gardening Travel Poetry Cookery Astronomy Travel Poetry Knitting
w etc/ils.json '{"system":"shelfmark","database":{"host":"db.example.com","name":"catalog"},"loans":{"days":21,"max_items":15},"maintenance":false}'
w etc/kiosk.conf '# self-service kiosks' 'idle_timeout=90' '' '# receipts' 'printer=thermal' 'language=en' '' '#sound=on' 'volume=4'
ln -s kiosk.conf etc/active.conf; ln -s ../catalogue/books.csv etc/feed.csv
w notices/overdue.txt 'Dear reader,' 'Your items are overdue. Please return them to Central Library.' 'Central Library opens at nine.' 'Thank you'
w notices/rules.md '# House rules' 'Welcome to all.' '## Borrowing' 'Bring your card.' '## Computers' 'One hour per session.' 'Save work to a USB stick.' 'Headphones only.' '## Food' 'Lidded drinks are fine.'
w notices/donations.txt 'Box from Mrs Hale: 9780141439549 and 9780345539434, both good' 'Parcel tracking 97801234567890123' 'Atlas, no number' 'Second copy 9780141439549; also 9791090636071' 'Invoice 4006381333931'
w notices/闭馆通知.txt 各位读者： 本馆将于五月一日闭馆一天。 还书箱照常开放。 逾期费用顺延。 特此通知
w notices/活动安排.txt '周六 少儿故事会 2025/04/12' '周日 书法讲座 2025/04/13 地点 A/B 厅' '报名 2025/03/28 至 2025/04/10'

bin scans/maps/county-1890.tif 3300000; bin 'scans/maps/harbour plan.tif' 2400000; bin scans/maps/railway.TIF 800000; bin scans/maps/key.jpg 30000
bin scans/gazette/page1.tif 120000; bin scans/gazette/page2.tif 130000; bin scans/gazette/page10.tif 110000; w scans/gazette/page1.txt 'Flood at the mill'; w scans/gazette/page10.txt 'Market prices'
bin 'scans/inbox/parish register.pdf' 61000; bin 'scans/inbox/school photo 1952.jpg' 42000; bin scans/inbox/县志.pdf 75000; bin scans/inbox/deed.pdf 9000; bin scans/inbox/postcard.jpg 15000
bin scans/inbox/Thumbs.db 500; bin scans/maps/Thumbs.db 600; mkdir -p scans/rejected spool/done/2024 spool/held
w spool/job-41.prn one; w spool/job-42.prn two; : >spool/job-43.prn; : >'spool/test page.prn'; w spool/.printer-state idle; w etc/.editor-lock x
w scripts/reindex.sh '#!/bin/sh' 'echo reindex'; w scripts/send-overdues.sh '#!/bin/sh' 'mail -s overdue desk@example.com # via smtp'; w scripts/import_marc.py 'import sys' 'SMTP_HOST = "mail.example.com"'; w scripts/cron/nightly.sh '#!/bin/sh' 'echo nightly'; w scripts/HOWTO.txt 'Ask Helen.'
w keys/sip.key placeholder-a; w keys/vendor/api.token placeholder-b
w intranet/index.html '<h1>Staff</h1>'; w intranet/rota.txt 'Mon Helen' 'Tue Tariq'; w intranet/img/crest.svg '<svg/>'; pack backups/intranet.tar.gz intranet
w marc/adult.mrc a; w marc/junior.mrc j; w marc/manifest.txt 'two files'; pack backups/vendor-records.zip marc
w backups/patrons.sql 'CREATE TABLE patrons (id int);' 'INSERT INTO patrons VALUES (7);'
for d in 03 10 17 24 31; do w backups/db/ils-$d.dump "dump $d"; done
chmod 755 scripts/{send-overdues.sh,cron/nightly.sh,import_marc.py}; chmod 666 notices/overdue.txt spool/job-41.prn; chmod 646 catalogue/on_loan.txt; chmod 664 catalogue/loans.csv keys/vendor/api.token
settle 2025-02-10
day 2025-03-03 backups/db/ils-03.dump; day 2025-03-10 backups/db/ils-10.dump; day 2025-03-17 backups/db/ils-17.dump; day 2025-01-24 backups/db/ils-24.dump; day 2025-01-31 backups/db/ils-31.dump
day 2023-05-09 scans/maps/county-1890.tif; day 2024-11-20 'scans/inbox/parish register.pdf'; day 2024-06-14 scans/inbox/postcard.jpg; day 2025-04-05 scans/gazette/page2.tif; day 2025-03-15 scans/inbox/deed.pdf
day 2025-04-08 notices/闭馆通知.txt; day 2025-04-10 logs/circulation.log
