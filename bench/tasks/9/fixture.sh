#!/usr/bin/env bash
# Builds this set's tree, the same on every run. Usage: fixture.sh DIR (new or empty).
source "$(dirname "$0")/../tree.sh"
bin() { w "$1" "$2"; head -c "$(($2 - ${#2} - 1))" /dev/zero >>"./$1"; }   # not sparse, so that du agrees with ls

# A podcast producer's workstation. The repository tracks site/.
repo /{logs,raw,episodes,music,artwork,transcripts,notes,stats,tools,handoff,contracts,config}/
w site/feed.xml '<rss>' '<title>Night Shift Radio</title>' '</rss>'; w site/index.html '<h1>Night Shift Radio</h1>'; w site/guestbook.html '<form></form>'
ci 2025-05-02 'Maya Stone' 'Launch the show page'
w site/posts/bakers.md '# Bakers' 'Recorded at dawn.'; ci 2025-05-13 'Leo Park' 'Publish the bakers story'; git tag season1; git branch summer-promo
w site/player.js 'const speed = 1;'; w site/theme.css 'body { color: #222; }'; ci 2025-05-28 何雨 'Embed an audio player'
sed -i '2a <language>en</language>' site/feed.xml; ci 2025-06-04 'Maya Stone' 'Declare feed language'
rm site/guestbook.html; ci 2025-06-11 'Leo Park' 'Drop spammed form'
git switch -qc redesign; echo 'h1 { font-size: 3rem; }' >>site/theme.css; w site/dark.css 'body { background: black; }'; ci 2025-06-15 何雨 'Try a darker look'; git switch -q main
w site/posts/nurses.md '# Nurses' 'Recorded on the ward.'; ci 2025-06-24 'Leo Park' 'Write up the nurses interview'; git tag season2
echo 'const skip = 30;' >>site/player.js; echo '<script src="player.js"></script>' >>site/index.html; ci 2025-07-03 'Maya Stone' 'Add skip buttons'
echo '<!-- draft -->' >>site/feed.xml; echo 'Thanks to the ward staff.' >>site/posts/nurses.md; w site/posts/pilots.md '# Pilots'

rows logs/downloads.log 523 200 'printf "2025-07-%02d %02d:%02d:00 203.0.113.%d ep%02d.mp3 %s %s %d\n", 1+int((i-1)/40), (i-1)%40/2, i%2 ? 10 : 40, 20+R(18), 11+R(1+R(5)), P("200|200|200|206|206|404"), P("Spotify|Spotify|Spotify|Overcast|Castro|AntennaPod|AntennaPod"), 1000+R(90000)'
rows logs/render.log 88 60 'l = P("INFO|INFO|INFO|INFO|WARN|ERROR"); printf "2025-07-04 %02d:%02d:00 %s job-%d %s secs=%d\n", 10+int(i/12), i%12*5, l, 200+i, l=="INFO" ? "mixdown finished" : l=="WARN" ? P("clipping detected|low loudness") : P("missing plugin|missing plugin|buffer underrun|bad sample rate"), 20+R(30)*60+i'
w logs/upload.log 'up-1 connecting' 'up-2 sent cover' 'up-3 sending audio' 'up-4 stalled' 'up-5 FAILED broken pipe' 'up-6 waiting' 'up-7 retrying' 'up-8 sent audio' 'up-9 closed'

bin raw/bakers/host-a.wav 2300000; bin 'raw/bakers/guest mic.wav' 2600000; bin raw/bakers/host-a.pkf 3000; bin raw/nurses/host-b.wav 900000; bin raw/nurses/ZOOM0007.WAV 700000; bin 'raw/nurses/room tone.pkf' 2000; bin raw/nurses/phone.m4a 200000
bin raw/pilots/街头采访.wav 400000; : >raw/pilots/failed-take.wav; bin raw/pilots/memo.flac 150000; mkdir -p raw/drivers raw/pilots/pickups
bin episodes/ep11.mp3 310000; bin episodes/ep12.mp3 450000; bin episodes/ep13.mp3 280000; bin episodes/ep14_FINAL.mp3 520000; bin episodes/ep15_FINAL.mp3 330000; w episodes/order.m3u ep11 ep12
bin music/intro.mp3 60000; bin music/outro.mp3 50000; bin 'music/beds/slow piano.ogg' 90000; bin music/beds/rain.ogg 70000; bin music/beds/opener-copy.mp3 60000; w music/LICENSE.txt 'CC BY 4.0'
bin artwork/cover.png 240000; bin artwork/banner.jpg 80000; bin 'artwork/quote card.png' 30000; bin artwork/封面.psd 600000; bin artwork/old/pilot-cover.png 20000
w transcripts/bakers.txt 'MAYA: Welcome back to the show.' 'GUEST: Um, we start at three. [inaudible]' 'MAYA: Every day?' 'GUEST: Every day, um, except Sunday, um, in summer.' 'LEO: What about the sourdough?' 'GUEST: The album of recipes is secret.' 'MAYA: Thanks for listening.' 'GUEST: Goodbye.'
w transcripts/nurses.txt 'LEO: How long is a shift?' 'GUEST: Twelve hours. [inaudible] Coffee helps.'; w transcripts/pilots.txt 'MAYA: Cleared for takeoff.'
w transcripts/trailer.srt 1 '00:00:01,000 --> 00:00:03,000' 'The city sleeps.' '' 2 '00:00:03,500 --> 00:00:06,000' 'But 40 bakers do not.' '' 3 '00:00:06,500 --> 00:00:09,000' 'Listen every Friday.'
w transcripts/夜市.txt '主持人：欢迎收听本期节目' '嘉宾：我摆摊十年了' '主持人：几点收摊' '嘉宾：凌晨两点，主持人也该来尝尝' '主持人：下期再见'
w notes/shownotes.md '# Episode 15' 'Guest page: https://example.com/guests/ana and more' 'Map at https://example.com/map plus https://shop.example.com/mugs today' 'Again https://example.com/map for directions'
w notes/ideas.txt lighthouse cabbies florists cabbies astronomers lighthouse bouncers; w notes/invited.txt Ana Bruno Chidi Dora Anabel Emre; w notes/confirmed.txt Emre Ana Chidi
printf 'Thanks to our sponsor.\r\nUse code NIGHT.\r\n' >notes/ad-read.txt
w stats/episodes.csv episode,title,host,minutes,downloads 11,Bakers,Maya,42,9800 12,Nurses,Leo,55,15200 13,Pilots,Maya,38,7400 14,Dockers,Leo,61,12100 15,Janitors,Maya,47,860 16,Printers,Yu,29,4300
w stats/赞助.csv 品牌,月份,金额,状态 山野咖啡,5月,3000,已付 青禾书店,5月,1200,未付 山野咖啡,6月,3500,未付 小鹿耳机,6月,8000,已付 青禾书店,7月,1500,已付 云朵床垫,7月,6000,未付
w stats/guests.json '[' ' {"name":"Ana","email":"ana@example.com","signed":true,"topics":["food","work"]},' ' {"name":"Bruno","email":"bruno@example.com","signed":false,"topics":["health"]},' ' {"name":"Chidi","email":"chidi@example.com","signed":true,"topics":["seafood","travel"]},' ' {"name":"Dora","email":"dora@example.com","signed":false,"topics":["music","food"]},' ' {"name":"Emre","email":"emre@example.com","signed":true,"topics":[]}' ']'
printf '%s\t%s\n' country listeners Canada 410 Ireland 95 Japan 230 Kenya 60 >stats/countries.tsv
w config/show.json '{"title":"Night Shift Radio","audio":{"bitrate":128,"channels":2},"explicit":false,"categories":["Society","Documentary"]}'; w config/hosting.env TOKEN=placeholder
w tools/normalize.sh '#!/bin/sh' 'echo normalize'; w tools/publish.sh '#!/bin/sh' 'echo publish'; w 'tools/audio/trim silence.sh' '#!/bin/sh' 'echo trim'; w tools/chapters.py 'print(1)'; w tools/presets.txt voice
bin contracts/release-ana.pdf 5000; bin 'contracts/studio lease.pdf' 7000; bin contracts/2024/network-deal.pdf 8000
bin stems/vocals.wav 9000; bin stems/ambience.wav 8000; w stems/cuesheet.txt '00:00 cold open'; pack handoff/from-editor.zip stems
w season0/teaser.mp3 t; w season0/pitch.md '# Pitch'; w season0/demo/take1.wav a; w season0/demo/take2.wav b; pack handoff/season0.tar.gz season0
w handoff/subscribers.csv email one@example.com two@example.com; gzip -n handoff/subscribers.csv
chmod 755 tools/publish.sh; chmod 775 tools/chapters.py; chmod 777 notes/ideas.txt music/intro.mp3; chmod 664 contracts/release-ana.pdf; chmod 600 contracts/2024/network-deal.pdf; chmod 750 contracts; chmod 755 music/beds/rain.ogg
settle 2025-06-10
day 2025-05-09 episodes/ep11.mp3; day 2025-05-23 episodes/ep12.mp3; day 2025-06-06 episodes/ep13.mp3; day 2025-07-08 episodes/ep14_FINAL.mp3; day 2025-06-27 episodes/ep15_FINAL.mp3; day 2025-05-02 episodes/order.m3u
day 2025-07-02 raw/pilots/街头采访.wav raw/pilots/memo.flac; day 2025-04-20 raw/bakers/*; day 2025-06-20 transcripts/pilots.txt; day 2025-06-15 site/feed.xml
