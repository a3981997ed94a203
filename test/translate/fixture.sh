#!/bin/bash
# Builds, in the current folder, the tree that the recipes' examples speak of.
set -e
umask 022
commit() { GIT_COMMITTER_DATE="$2T12:00:00" git commit -q --author="$1 <dev@example.com>" --date="$2T12:00:00" -m "$3"; }
mkdir -p src docs pics misc junk/void
git init -qb main --template= .
git config user.name Test && git config user.email test@example.com

echo apple > a.txt && echo banana > b.txt && echo draft > docs/guide.md && echo '*.tmp' > .gitignore
git add . && commit 'Ann Lee' 2024-01-01 Start
printf 'import os\n# TODO fix\ndef run(): pass\n' > src/main.py && echo 'x = 1' > src/util.py && printf '\tgo()\n' > src/app.js
git add . && commit 'Bob Ray' 2024-02-01 'Add sources' && git tag v1
echo 'see https://example.com/a.' > docs/guide.md
git add . && commit 'Ann Lee' 2024-03-01 'Fix the guide'
git switch -qc topic && echo idea > idea.txt && git add . && commit 'Bob Ray' 2024-04-01 'Try an idea' && git switch -q main

printf '%s\n' apple banana cherry > a.txt
printf '%s\n' banana cherry date > b.txt && git add b.txt
printf '%s\n' 'alpha beta' '' 'beta gamma' 'TODO call bob@example.com' 'alpha beta' > notes.txt
printf '%s\n' 10 2 33 > nums.txt
printf 'one\r\ntwo \n' > dos.txt
cp docs/guide.md docs/copy.md && echo mine > 'docs/my notes.md'
echo cat > pics/cat.jpeg && head -c 307200 /dev/urandom > pics/dog.png
echo old > junk/old.tmp && touch -t 202001151200 junk/old.tmp && touch junk/zero.dat
echo 'echo hi' > run.sh && echo 'echo hi' > tool && chmod 755 tool
printf '# settings\n\nretries = 3\n' > open.cfg && chmod 666 open.cfg
echo aGk= > misc/README.rst && chmod 600 misc/README.rst
touch misc/take7.wav && echo guide.md > misc/picks
printf '%s\n' '[web]' 'port = 80' '[db]' 'port = 5432' > misc/app.ini
printf '%s\n' 'call 555-0100' 00:1a:2b:3c:4d:5e '<a href="/home">' 你好 > misc/card.txt
echo '{"tags":["a","b"],"flags":{"on":true,"off":false}}' > misc/meta.json
printf '{"n":%d}\n' 1 2 > misc/rows.jsonl
printf '%s\r\n' name,shift Ann,early Cy,early > misc/rota.csv
COPYFILE_DISABLE=1 tar -cf misc/plain.tar a.txt
ln -s a.txt alias.txt && ln -s nowhere dead

printf '%s\n' name,team,salary,hired,remote Ann,Dev,100,2020-01-05,yes Bo,Sales,200,2021-03-09,no Cy,Sales,300,2022-05-01,yes > staff.csv
echo '[{"name":"Ann","age":34,"city":"Oslo","active":true},{"name":"Bo","age":22,"city":"Rome","active":false},
{"name":"Cy","age":45,"city":"Oslo","active":true}]' > users.json
echo '{"version":"1.2.0","db":{"host":"db1","port":5432},"dependencies":{"left":"1","right":"2"}}' > config.json
cat > access.log <<'END'
10.0.0.1 - - [01/Mar/2024:10:00:00 +0000] "GET /home HTTP/1.1" 200 120 "-" "curl/8"
10.0.0.2 - - [01/Mar/2024:11:00:00 +0000] "GET /gone HTTP/1.1" 404 30 "-" "curl/8"
10.0.0.1 - - [02/Mar/2024:11:30:00 +0000] "POST /home HTTP/1.1" 200 50 "-" "curl/8"
END
cat > app.log <<'END'
2024-03-01 10:05:00 INFO [web] started
2024-03-01 11:00:00 ERROR [db] disk full
2024-03-02 09:00:00 ERROR [db] disk full
END
COPYFILE_DISABLE=1 tar -czf pack.tar.gz docs && zip -q pack.zip a.txt b.txt
printf 'INFO one\nERROR two\n' | gzip > misc/old.log.gz
{ sha256sum a.txt || shasum -a 256 a.txt; } > misc/SUMS 2>/dev/null
