#!/usr/bin/env bash
# Builds this set's tree, the same on every run. Usage: fixture.sh DIR (new or empty).
source "$(dirname "$0")/../tree.sh"
bin() { w "$1" "$2"; head -c "$(($2 - ${#2} - 1))" /dev/zero >>"./$1"; }   # not sparse, so that du agrees with ls

# A small weather station. The repository tracks station/ and README.md.
repo /{logs,readings,photos,backups,scripts,notes,config,spool,secrets}/
w README.md '# Hilltop weather station' 'Runs on a small board in the shed.'
w station/collector.py 'import time' 'INTERVAL = 300' '' 'def poll():' '    time.sleep(INTERVAL)'; w station/console.py 'BAUD = 9600'
ci 2025-01-06 'Ingrid Holm' 'Start the polling loop'
w station/sensors/bme280.py 'import smbus' 'ADDRESS = 0x76' '# FIXME compensate for altitude'; ci 2025-01-19 'Tomas Reyes' 'Read temperature and pressure'; git tag v0.1
w station/sensors/rain.py 'import gpiozero' 'BUCKET_MM = 0.3'; ci 2025-02-03 林晓 'Count rain gauge tips'
w station/sensors/wind.py 'import gpiozero' 'RADIUS_CM = 9'; ci 2025-02-15 'Tomas Reyes' 'Measure gust speed'; git branch lcd-screen
w station/upload.py 'URL = "https://old.example.com/v1"' 'PING = "https://old.example.com/ping"'; echo 'Readings go to old.example.com, with old.example.com/status as a check.' >>README.md
ci 2025-03-02 'Ingrid Holm' 'Send readings hourly'; git tag v0.2
git switch -qc solar-power; w station/battery.py 'LOW_VOLTS = 11.4'; ci 2025-03-08 林晓 'Watch battery voltage'
echo 'SLEEP_AT_NIGHT = True' >>station/battery.py; ci 2025-03-12 'Tomas Reyes' 'Doze after sunset'; git switch -q main
sed -i 's/0\.3/0.2794/' station/sensors/rain.py; ci 2025-03-21 林晓 'Correct bucket volume'; git branch gauge-fix
rm station/console.py; w station/web/chart.js 'fetch("https://old.example.com/v1/day");'; ci 2025-04-04 'Tomas Reyes' 'Replace serial output with a chart'
echo 'MAX_ATTEMPTS = 5' >>station/upload.py; ci 2025-04-10 'Ingrid Holm' 'Retry when offline'
echo 'Oil the vane every spring.' >>README.md; echo 'VANE_OFFSET = 12' >>station/sensors/wind.py; ci 2025-04-18 'Ingrid Holm' 'Align the vane with north'
echo 'OVERSAMPLE = 4' >>station/sensors/bme280.py; git add station
echo 'DEBUG = True' >>station/collector.py; echo '// try bars' >>station/web/chart.js; w station/sensors/uv.py 'import smbus'; w ideas.txt 'lightning detector'

rows logs/collector.log 613 110 't = i * 2711; l = P("INFO|INFO|INFO|INFO|INFO|INFO|DEBUG|WARN|ERROR|ERROR")
  printf "2025-04-%d %02d:%02d:%02d %s poll-%d sensor=%s %s\n", 20 + int(t / 86400), t / 3600 % 24, t / 60 % 60, t % 60, l, 2000 + i, P("thermo|baro|gauge|vane"),
    l == "ERROR" ? P("no response|bad checksum") : l == "WARN" ? "value drifting" : "sample stored"'
rows logs/uploader.log 97 60 'bad = R(4) == 0 || i == 37
  printf "2025-04-22T%02d:%02d:00Z batch-%d %s %s elapsed=%dms\n", 6 + int(i / 6), i % 6 * 10, 300 + i, bad ? "FAILED" : "SENT", i == 37 ? "certificate expired" : bad ? "link down" : "all rows", bad ? 2000 + R(9000) : 90 + R(800)'
rows logs/dashboard-access.log 2024 240 'printf "192.0.2.%d - - [22/Apr/2025:%02d:%02d:07 +0000] \"GET %s HTTP/1.1\" %s %d\n", 10 + 7 * R(1 + R(15)), 5 + int(i / 15), i % 15 * 4, P("/now|/now|/now|/history|/webcam|/api/rain"), P("200|200|200|200|304|404|500"), 700 + R(9000)'
rows logs/archive/collector-march.log 5 173 'printf "2025-03-%02d 12:00:00 INFO poll-%d sample stored\n", 1 + int(i / 6), 1000 + i'; gzip -n logs/archive/collector-march.log
w logs/archive/boot-jan.log 'cold start'; w logs/archive/boot-feb.log 'warm start'

rows readings/daily.csv 311 29 'if (i == 1) print "date,tmin,tmax,rain_mm,wind_dir"; else printf "2025-%02d-%02d,%.1f,%.1f,%.1f,%s\n", 1 + int((i - 2) / 7), 2 + (i - 2) % 7 * 4, R(130) / 10 - 4, 7 + R(90) / 10 + i / 4, R(3) ? R(220) / 10 : 0, P("north|west|west|south|east|west")'
w readings/raw/2024/nov.csv time,temp 11-01,6.1 11-02,5.4; w readings/raw/2024/dec.csv time,temp 12-01,1.2 12-02,-0.8; w readings/raw/2024/dec.dat 0a0b
w readings/raw/2025/jan.csv time,temp 01-01,-3.5 01-02,-2.0; w readings/raw/2025/feb.csv time,temp 02-01,0.4 02-02,1.9; w readings/raw/2025/mar.csv time,temp 03-01,4.4 03-02,7.3
w 'readings/raw/2025/storm night.dat' 0c0d; w readings/raw/2025/frost.dat 0e0f
w readings/站点.csv 站名,海拔,年降水量 青石岭,1260,980 白沙湾,8,1420 松树坡,640,1105 望云台,2105,760 柳河口,95,1310 鹰嘴崖,1000,890
w readings/soil.tsv $'probe\tdepth_cm\tmoisture' $'bed\t10\t31' $'lawn\t20\t27' $'orchard\t40\t35'
w readings/humidity.txt 61 58 100 73 9 88 95 47
w readings/alerts.jsonl '{"id":"al-1","kind":"frost","minutes":140}' '{"id":"al-2","kind":"gale","minutes":35}' '{"id":"al-3","kind":"frost","minutes":220}' '{"id":"al-4","kind":"flood","minutes":90}' '{"id":"al-5","kind":"gale","minutes":50}' '{"id":"al-6","kind":"frost","minutes":15}'
w config/station.json '{"name":"Hilltop","location":{"lat":59.91,"lon":10.75,"altitude":412},"upload":{"interval":3600,"retries":5},"interval":300}'
w config/sensors.json '[' ' {"id":"thermo","battery":82,"online":true},' ' {"id":"baro","battery":17,"online":true},' ' {"id":"gauge","battery":9,"online":false},' ' {"id":"vane","battery":20,"online":true},' ' {"id":"lux","battery":100,"online":false}' ']'
w config/mqtt.conf '# broker settings' 'host mqtt.example.com' 'port 1883' '' '# keep this short' 'keepalive 45' '' 'topic hilltop/out'
w config/site.ini '[mast]' 'height=10' 'material=steel' '' '[screen]' 'height=2' 'louvres=14' 'colour=white' '' '[fence]' 'height=1' 'gate=east'
ln -s ../readings/raw/2025/mar.csv config/this-month.lnk; ln -s mqtt.conf config/broker.lnk

w notes/maintenance.md '# Maintenance' '## Weekly' 'Empty the funnel, see job #4.' 'Wipe the lens.' '## Yearly' 'Swap SN-48213 for SN-50977 and keep SN-48213 as a spare.' 'Order 77120 covers SN-31006.'
w 'notes/site visit.txt' 'Mast is leaning  ' $'Cable chewed\t' '  indented remark' 'Gate sticks '
w notes/observers.txt Ingrid Tomas Petra Ingrid Yusuf Olga Petra Ingrid Bram
w notes/parts-needed.txt gasket funnel bearing fuse antenna desiccant; w notes/parts-in-stock.txt fuse bracket gasket 'bearing grease' desiccant
w notes/巡检记录.txt '4月1日 雨量筒 正常' '4月5日 风速仪 异常' '4月9日 百叶箱 正常' '4月13日 蓄电池 异常' '4月17日 太阳能板 正常'
bin photos/sky/cam_0600.jpg 120000; bin photos/sky/cam_1200.jpg 260000; bin photos/sky/cam_1800.jpg 190000
bin 'photos/double rainbow.JPG' 840000; bin photos/雪后的百叶箱.jpg 610000; bin 'photos/mast wiring plan.png' 45000; bin 'photos/hail stones.png' 72000; bin photos/timelapse.mp4 3400000
w spool/q-101.part a; w 'spool/q 102.part' b; w spool/retry/q-099.part c; w spool/partial.list kept; : >spool/retry/q-098.msg; : >spool/q-103.msg; w spool/q-104.msg payload; w spool/.cursor 104; mkdir -p spool/sent
w scripts/calibrate.sh '#!/bin/sh' 'echo calibrating'; w scripts/rotate.sh '#!/bin/sh' 'echo rotating'; w scripts/plot.py 'print("plot")'; w scripts/cron/hourly.sh 'echo tick'; w scripts/.env.local MODE=test
w secrets/api.token placeholder; w secrets/wifi.psk placeholder-2; w secrets/tls/station.pem placeholder-3
chmod 755 scripts/rotate.sh scripts/plot.py; chmod 666 readings/soil.tsv notes/observers.txt; chmod 646 config/mqtt.conf; chmod 664 config/site.ini
w setup/network.cfg 'ssid=shed'; w setup/offsets.cfg 'thermo_offset=-0.35'; w setup/crontab.txt '@hourly tick'; pack backups/setup-2024.tar.gz setup
w manuals/anemometer.txt 'Cups face out.'; w manuals/barometer.txt 'Keep it dry.'; pack backups/manuals.zip manuals
bin backups/sdcard.img 5200000; bin backups/history.db 1500000
settle 2025-04-01; day 2024-11-30 readings/raw/2024/nov.csv; day 2024-12-30 readings/raw/2024/dec.{csv,dat}; day 2024-06-10 backups/sdcard.img
day 2025-01-30 readings/raw/2025/jan.csv; day 2025-02-27 readings/raw/2025/feb.csv; day 2025-04-21 logs/collector.log; day 2025-04-22 logs/uploader.log
day 2025-04-10 backups/history.db; day 2025-04-15 'notes/site visit.txt'; day 2025-04-19 'photos/hail stones.png'
day 2025-02-11 photos/sky/cam_0600.jpg; day 2025-03-14 photos/sky/cam_1200.jpg; day 2025-03-20 photos/sky/cam_1800.jpg
