#!/usr/bin/env bash
# Builds this set's tree, the same on every run. Usage: fixture.sh DIR (new or empty).
source "$(dirname "$0")/../tree.sh"

# A photographer's archive; the portfolio site is under git.
repo /{shoots,card,delivery,office,logs,vault,actions}/
w site/index.html '<title>Mara Lens</title>' '<img src="dunes.jpg"><img src="harbor.jpg">' '<a href="about.html">About</a>' '<img src="heron.jpg" alt="bird">' '<p>Copyright 2023</p>'; ci 2023-05-02 'Mara Quinn' 'Launch portfolio'
w site/about.html '<p>Based in Porto</p>' '<p>Copyright 2023</p>'; w site/rates.md 'Portrait 150 EUR'; ci 2023-08-15 'Mara Quinn' 'Write bio and pricing'; git tag autumn
w site/grid.css '.g{display:grid}'; ci 2023-12-01 'Leo Park' 'Tile the gallery'; git branch lightbox
w site/rates.md 'Portrait 190 EUR'; ci 2024-02-12 'Mara Quinn' 'Raise session fee'; git tag winter
w site/zh.html '<p>欢迎</p>'; echo '.z{}' >>site/grid.css; ci 2024-04-07 许诺 'Translate landing page'
echo '.m{}' >>site/grid.css; w site/contact.html '<form></form>'; ci 2024-06-30 'Leo Park' 'Booking form for phones'
echo 'Wedding 1400 EUR' >>site/rates.md; git remote add origin https://git.example.org/mara/folio.git
for n in 101 102 103 104; do bin shoots/wedding/DSC_$n.NEF $((n*900)); done; for n in 101 103; do w shoots/wedding/DSC_$n.xmp "<Rating>$((n-98))</Rating>"; done
bin 'shoots/黄山 云海/日出.jpg' 61000; bin 'shoots/黄山 云海/迎客松.JPG' 52000; bin 'shoots/黄山 云海/延时.mp4' 2300000; bin shoots/street/tram.jpg 30000; bin shoots/street/market.jpeg 41000; bin shoots/street/alley.psd 1200000; cp shoots/street/tram.jpg shoots/street/keeper.jpg
bin shoots/.DS_Store 30; bin shoots/street/.DS_Store 30
bin card/P001.JPG 1000; bin card/P002.JPG 1100; bin card/P003.RW2 9000; bin card/C004.MOV 12000
bin 'delivery/bride portrait.jpg' 7000; bin 'delivery/first dance.jpg' 8000; bin delivery/cake.jpg 6000; bin delivery/layers.psd 9000; chmod 600 delivery/cake.jpg
rows logs/export.log 4242 60 'printf "%s frame_%03d preset=%s %dKB\n", P("OK|OK|OK|OK|SKIP|FAIL"), i, P("web|web|print|insta"), 100+R(4000)'
rows logs/gallery.log 616 90 'printf "2024-07-%02d visitor%d %s %s\n", 1+int(i/20), 1+R(40), P("view|view|download"), P("dunes|dunes|dunes|harbor|harbor|heron|glacier")'
w office/exif.csv shot,lens,iso,aperture F01,35mm,100,2.0 F02,85mm,3200,1.8 F03,35mm,800,4.0 F04,200mm,6400,5.6 F05,85mm,1600,1.4 F06,35mm,200,8.0
w office/订单.csv 客户,套餐,金额,状态 钱多,婚礼,8800,已付 孔明,写真,1200,未付 曹颖,证件,150,已付 严冬,婚礼,9600,未付 华容,写真,1500,已付
w office/phones.csv 客户,电话 严冬,5550104 钱多,5550101 华容,5550105 孔明,5550102 曹颖,5550103
w office/albums.json '[{"title":"Sahara","photos":48,"tags":["travel","desert"]},{"title":"Vows","photos":310,"tags":["people"]},{"title":"Fjords","photos":75,"tags":["travel","sea"]},{"title":"Commute","photos":22,"tags":["time travel"]}]'
w office/gear.txt tripod flash reflector batteries; w office/picks.txt DSC_102.NEF DSC_104.NEF; w 'office/shot list.txt' rings veil toast rings bouquet veil rings confetti; w office/文案.txt '  光影之间' '山海有约  ' '   记录此刻 '
w office/contract.txt 'Dear CLIENT,' 'Thank you for booking.' 'Signed for CLIENT by CLIENT'; chmod 444 office/contract.txt
w actions/watermark.sh 'echo mark'; w actions/resize '#!/bin/sh' 'echo small'; w actions/ingest '#!/bin/bash' 'echo in'; w actions/howto.txt 'begin scripts with #!/bin/sh'; chmod 750 actions/watermark.sh
w looks/warm.cube w; w looks/mono.cube m; pack 'vault/film looks.zip' looks; w y2022/snow.jpg s; w y2022/kite.jpg k; w y2022/pier.jpg p; w y2022/list.txt l; pack vault/y2022.tar y2022; echo 'catalog v9' | gzip -n >vault/catalog.db.gz
settle 2024-07-01; day 2024-05-11 card/P001.JPG card/P003.RW2; day 2024-06-22 card/P002.JPG card/C004.MOV; day 2019-10-03 shoots/street/market.jpeg
