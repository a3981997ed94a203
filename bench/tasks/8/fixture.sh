#!/usr/bin/env bash
# Builds this set's tree, the same on every run. Usage: fixture.sh DIR (new or empty).
source "$(dirname "$0")/../tree.sh"
bin() { w "$1" "$2"; head -c "$(($2 - ${#2} - 1))" /dev/zero >>"./$1"; }   # not sparse, so that du agrees with ls

# A game studio's build machine. The repository tracks game/ and CHANGELOG.md.
repo /{logs,builds,assets,obj,crashes,reports,ci,tools,signing,docs,locale,vendor}/
w CHANGELOG.md '# Emberfall' '- first playable'
w game/main.cpp '#include "player.h"' 'int main() {' '  return run();' '}'; w game/player.h '#pragma once' 'const int MAX_HP = 100;' 'const int MAX_HP_BONUS = 25;'
ci 2025-05-05 'Priya Nair' 'Bootstrap the engine'
w game/player.cpp '#include "player.h"' '// HACK clamp twice' 'int cap() { return MAX_HP + MAX_HP_BONUS; }' 'int half() { return MAX_HP / 2 + MAX_HP % 2; }'; ci 2025-05-14 'Marco Bell' 'Give the hero health'
w game/render/sprite.cpp '// hack: flip the y axis' 'void draw() {}'; w game/render/softgl.cpp 'void raster() {}'; ci 2025-05-27 陈昊 'Draw sprites'; git tag alpha-1
w game/ai/boss.cpp '#include "../player.h"' 'int smash() { return MAX_HP / 4; }'; ci 2025-06-03 'Marco Bell' 'Script the dragon fight'; git branch old-menu
git switch -qc gamepad; w game/input.cpp 'void rumble() {}'; ci 2025-06-06 'Priya Nair' 'Support controllers'; git switch -q main
rm game/render/softgl.cpp; ci 2025-06-12 陈昊 'Retire the fallback renderer'
w game/save.cpp 'void save() {}'; echo '- checkpoints' >>CHANGELOG.md; ci 2025-06-24 'Priya Nair' 'Write checkpoints to disk'; git tag beta-1; git branch demo-expo
echo 'int enrage() { return 2; }' >>game/ai/boss.cpp; ci 2025-07-02 'Marco Bell' 'Fix dragon stuck in wall'
echo 'void slots() {}' >>game/save.cpp; ci 2025-07-08 'Marco Bell' 'fix corrupt slot'
echo 'void batch() {}' >>game/render/sprite.cpp; w game/render/glow.frag 'void main() {}'; ci 2025-07-15 陈昊 'Add bloom effect'
echo '- bloom' >>CHANGELOG.md; git add CHANGELOG.md; echo '// splash screen' >>game/main.cpp; echo '// cloud sync' >>game/save.cpp; w game/cheats.cpp 'bool god = true;'

rows logs/jobs.log 811 84 'printf "2025-07-%d %02d:%02d:00 job-%d %s %s %d\n", 14 + int((i - 1) / 28), 6 + int((i - 1) % 28 / 2), (i - 1) % 2 * 30 + R(29), 700 + i, P("windows|windows|linux|switch|android"), P("PASSED|PASSED|PASSED|PASSED|FAILED|FAILED|ABORTED"), 60 + R(1900)'
rows logs/compile.log 53 70 'k = P("warning|warning|warning|note|error"); printf "game/%s.cpp:%d: %s: %s\n", P("player|player|player|save|save|main|ai/boss"), 100 + i, k,
  k == "warning" ? P("unused variable [-Wunused-variable]|unused variable [-Wunused-variable]|hides a member [-Wshadow]|mixed signs [-Wsign-compare]|narrowed value [-Wconversion]") : k == "note" ? "declared here" : "missing semicolon"'
rows logs/downloads.log 4421 130 'printf "198.51.100.%d %s /builds/%s %s %d\n", 20 + R(9), P("qa|qa|qa|press|art|audio"), P("win64|win64|linux|android"), P("200|200|200|200|403|404"), 10000 + R(80000)'
w logs/agent.log 'ev-1 agent started' 'ev-2 License check passed' 'ev-3 workspace cleaned' 'ev-4 LICENSE server slow' 'ev-5 cache warmed' 'ev-6 license renewed' 'ev-7 idle'
w logs/rotated/week26.log 'job-601 PASSED' 'job-602 FAILED' 'job-603 FAILED'; w logs/rotated/week27.log 'job-611 FAILED' 'job-612 PASSED' 'job-613 FAILED' 'job-614 FAILED'; gzip -n logs/rotated/*.log

bin builds/win64/emberfall.exe 2400000; bin builds/win64/emberfall.pdb 3100000; bin builds/win64/audio.dll 180000; bin builds/win64/data/levels.pak 900000
bin builds/linux/emberfall.x86_64 1900000; w builds/linux/launch.sh '#!/bin/sh' 'echo launching'; w builds/linux/data/credits.txt 'Thanks for playing'
bin builds/android/emberfall.apk 1300000; ln -s win64 builds/stable
bin assets/textures/lava.png 410000; bin 'assets/textures/stone wall.png' 230000; bin assets/textures/ui/cursor.png 3000; bin assets/textures/dragon.tga 700000; bin assets/textures/主城地图.psd 2200000
bin assets/audio/jump.wav 42000; bin 'assets/audio/Dragon Roar.wav' 310000; bin assets/audio/music/title.ogg 520000; bin assets/audio/music/ambience.wav 150500
bin assets/models/dragon_wing.fbx 88000; bin assets/models/knight.fbx 64000
w assets/icons/sword_final.svg '<svg>1</svg>'; w 'assets/icons/fire ring_final.svg' '<svg>2</svg>'; w assets/icons/potion.svg '<svg>3</svg>'; w assets/icons/blade.svg '<svg>1</svg>'
w assets/shaders/water.vert 'water'; w assets/shaders/water.spv 1; w assets/shaders/fog.vert 'fog'; w assets/shaders/sky.vert 'sky'; w assets/shaders/sky.spv 2; w assets/shaders/smoke.vert 'smoke'
bin obj/main.o 900; bin obj/player.o 800; bin obj/ai/boss.o 700; w obj/ai/boss.d 'boss.o: boss.cpp'; w obj/link.opts -O2; mkdir -p obj/render obj/net/proto
bin crashes/c-4410.dmp 5000; bin crashes/c-4471.dmp 6000; bin 'crashes/c-4502 qa.dmp' 7000; bin crashes/c-4533.dmp 8000; w crashes/triage.txt 'Check the newest dump first.'

w reports/tests.csv test,suite,result,seconds pathfinding,brain,pass,12.5 aggro,brain,fail,3.2 shadows,gfx,pass,48 particles,gfx,fail,9.75 autosave,disk,pass,101.5 cloudsync,disk,skip,0 vsync,gfx,pass,7 flocking,brain,pass,22.25
w reports/fps.csv level,gpu,fps forest,low,41 forest,high,118 cavern,low,55 cavern,high,143 castle,low,28 castle,high,96 forest,mid,75 cavern,mid,90 castle,mid,62
w reports/owners.csv suite,owner gfx,Chen disk,Priya brain,Marco
w reports/缺陷.csv 编号,模块,严重程度,工时 B101,战斗,高,6 B102,界面,低,1.5 B103,存档,高,12 B104,战斗,中,4 B105,音效,低,2 B106,战斗,高,8 B107,界面,中,3
w reports/artifacts.json '[' ' {"platform":"windows","mb":812,"signed":true},' ' {"platform":"linux","mb":790,"signed":false},' ' {"platform":"android","mb":1204,"signed":true},' ' {"platform":"switch","mb":96,"signed":false}' ']'
w ci/pipeline.json '{"project":"emberfall","branch":"main","clean":false,"engine":{"name":"kiln","version":"5.3.2"},"build":{"jobs":8,"lto":true},"test":{"jobs":2},"targets":["windows","linux","android","switch"]}'
w ci/agent.env AGENT_NAME=forge-2 CACHE_GB=40 MAX_CACHE_GB=400 NOTIFY=builds@example.com
w locale/en.json '{"menu_start":"Start","menu_quit":"Quit","hud_ammo":"Ammo","hud_map":"Map","tip_dodge":"Roll to dodge"}'; w locale/zh.json '{"hud_map":"地图","menu_start":"开始","menu_quit":"退出"}'
printf '%s\r\n' 'Welcome, knight.' 'The gate is shut.' 'Find the ember.' >locale/dialogue.txt
w docs/release.md '# Shipping' 'Portal: https://partner.example.com/upload is first.' '## Freeze' 'Close ticket #88 and tag.' '## Certify' 'See https://wiki.example.com/cert and https://partner.example.com/upload again.' '### Consoles' 'Allow a week.' '## Announce' 'Post on http://news.example.com/emberfall at noon.'
w docs/testers.txt zoe amir lena amir kofi zoe bea; w docs/nda-signed.txt kofi hugo zoe ines
w docs/更新公告.txt 本次更新内容 新增：巨龙副本 修复：存档损坏 '新增：手柄震动（测试版）' 测试版玩家请先备份存档，测试版结束后数据清空
w tools/cook.sh '#!/bin/sh' 'echo cooking'; w tools/atlas.py 'print("atlas")'; w 'tools/upload symbols.sh' 'echo symbols'; w tools/hooks/notify.sh 'echo done'; w tools/HOWTO.txt 'Run from the top folder.'
w signing/release.keystore placeholder-1; w signing/steam.vdf placeholder-2; w signing/public.crt placeholder-3
chmod 755 tools/cook.sh builds/linux/{launch.sh,emberfall.x86_64}; chmod 600 signing/steam.vdf; chmod 640 signing/release.keystore; chmod 777 tools/atlas.py obj/link.opts; chmod 666 ci/agent.env
w physics/include/rigid.h 'struct Body;'; w physics/lib/librigid.a archive; w physics/LICENCE.txt 'Free to use.'; pack vendor/physics-2.1.tar.xz physics
w fonts/runic.ttf r; w fonts/pixel.ttf p; w fonts/extra/serif.otf s; w fonts/OFL.txt 'Open font licence'; pack vendor/fonts.zip fonts
settle 2025-07-10; day 2025-05-20 crashes/c-4410.dmp; day 2025-06-18 crashes/c-4471.dmp; day 2025-07-06 'crashes/c-4502 qa.dmp'; day 2025-07-16 crashes/c-4533.dmp; day 2025-05-02 crashes/triage.txt
day 2024-03-09 assets/models/knight.fbx; day 2024-11-21 assets/audio/jump.wav; day 2025-07-17 assets/textures/ui/cursor.png; day 2025-07-14 'assets/textures/stone wall.png'; day 2025-07-13 assets/audio/music/title.ogg
