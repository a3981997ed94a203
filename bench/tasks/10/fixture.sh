#!/usr/bin/env bash
# Builds this set's tree, the same on every run. Usage: fixture.sh DIR (new or empty).
source "$(dirname "$0")/../tree.sh"

# A volunteer's computer at an animal shelter.
fill() { w "$1" "$1"; head -c "$(($2 - $(stat -c %s "./$1")))" /dev/zero >>"./$1"; }
repo /{logs,photos,forms,records,notes,backups,scripts,private,dropoff,newsletter}/
w site/index.html '<h1>Happy Paws</h1>'; w site/adopt.html '<p>Adoption fee: 80</p>'; ci 2024-02-02 'Greta Holm' 'Start the shelter site'
w site/donate.html '<p>Give today</p>'; w site/raffle.html '<p>Win a hamper</p>'; ci 2024-02-19 'Tomas Reyes' 'Add donation and raffle pages'; git tag winter
w site/foster.html '<p>Foster a cat</p>'; ci 2024-03-07 林晓 'Explain fostering'
w site/adopt.html '<p>Adoption fee: 95</p>'; ci 2024-03-25 'Tomas Reyes' 'Raise the fee'; git branch easter-banner
git switch -qc kitten-week; w site/kittens.html '<p>Kittens</p>'; ci 2024-04-03 林晓 'Draft kitten gallery'; git switch -q main
rm site/raffle.html; ci 2024-04-15 'Greta Holm' 'Spring tidy up'
w site/hours.html '<p>Open 10 to 4</p>'; ci 2024-05-06 'Tomas Reyes' 'Publish visiting times'
echo '<p>oops</p>' >>site/index.html; echo '<p>Dogs too</p>' >>site/foster.html; w site/wishlist.html '<p>Towels</p>'
rows logs/feeder.log 913 140 'printf "2024-06-%02d %02d:%02d %s pen=%s grams=%d\n", 10+int((i-1)/35), 6+int((i-1)%35/3), (i-1)%35%3*20, P("OK|OK|OK|OK|OK|JAM|EMPTY"), P("maple|maple|birch|cedar|willow"), 40+R(160)'
rows logs/door.log 57 90 'printf "2024-06-12 %02d:%02d %s %s %s\n", 7+int(i/6), i%6*10, P("greta|greta|greta|tomas|tomas|xiao|priya|declan"), P("front|kennels|pharmacy"), P("GRANTED|GRANTED|GRANTED|GRANTED|DENIED")'
w logs/door.log "$(cat logs/door.log)" '2024-06-12 22:10 walter front DENIED' '2024-06-12 22:20 yvonne kennels GRANTED'
rows logs/old/fridge.log 23 30 'printf "2024-05-%02d %s temp=%d\n", i, P("normal|normal|normal|ALARM"), 2+R(9)'; gzip -n logs/old/fridge.log
fill photos/dogs/biscuit.jpg 240000; fill 'photos/dogs/rex at the park.jpg' 2600000; fill photos/dogs/juno.JPG 410000; fill photos/cats/mittens.jpg 130000; fill photos/cats/大橘.png 1500000; fill photos/cats/pepper.png 90000; fill photos/openday.mp4 3700000
fill 'forms/adoption form.pdf' 5000; fill forms/surrender.pdf 4200; fill forms/领养协议.pdf 6100; fill forms/homecheck.docx 3000
fill 'dropoff/vet bill june.pdf' 2100; fill 'dropoff/lost cat poster.png' 8000; fill dropoff/receipt.pdf 1700; w dropoff/scan1.jpeg one; w dropoff/scan2.jpeg two; : >dropoff/blank.txt; mkdir -p notes photos/rabbits dropoff/sorted; : >notes/ideas.txt
w photos/dogs/Thumbs.db x; w photos/cats/Thumbs.db y; w forms/Thumbs.db z
w records/animals.csv name,species,age,weight,status Biscuit,dog,3,14.5,available Mittens,cat,9,4.2,adopted Rex,dog,11,31,available Pepper,cat,2,3.1,available Clover,rabbit,1,1.8,fostered Juno,dog,8,22,adopted Smokey,cat,12,5.5,available Waffles,dog,5,9,fostered Nibbles,rabbit,4,2.2,available
w records/捐款.csv 捐款人,渠道,金额 王芳,微信,200 李强,支付宝,1500 赵敏,微信,80 陈晨,现金,350 周杰,支付宝,620 吴丽,微信,990
w records/vaccines.json '[{"pet":"Biscuit","shot":"rabies","done":true},{"pet":"Rex","shot":"parvo","done":false},{"pet":"Pepper","shot":"rabies","done":false},{"pet":"Smokey","shot":"flu","done":true},{"pet":"Juno","shot":"rabies","done":true}]'
w notes/volunteers.txt Priya Greta Declan Tomas Xiao Walter Yvonne; w notes/trained.txt Xiao Greta Yvonne Tomas
w notes/contacts.txt 'Vet: Dr Patel, patel@example.com, weekdays' 'Food bank (kibble@example.com) delivers Fridays' 'Emergencies go to Dr Patel too, ask for Dr Patel by name' 'Council warden: warden@example.com'
w notes/喂养须知.txt 早上八点喂食 '' 幼猫一天四顿 '' '' 不要喂巧克力 每天换水
w notes/shopping.txt litter bleach towels litter kibble bleach leashes litter
w notes/handover.md 'Rex is on Metacam until Friday'; w notes/meds/smokey.txt 'metacam with food'; w notes/meds/juno.txt 'ear drops'
w newsletter/june.md '# June news'; w newsletter/banner.svg '<svg/>'; w newsletter/layout.psd layers; w newsletter/extras/thanks.md 'Thank you'
w scripts/backup.sh 'echo backup'; w scripts/rota.sh 'echo rota'; w scripts/labels.sh 'echo labels'; w scripts/howto.txt 'run them'; chmod 755 scripts/rota.sh
w private/alarm-code.txt example; w private/adopters/smith.txt 'smith@example.com'; w private/adopters/wong.txt 'wong@example.com'; chmod 666 notes/shopping.txt records/vaccines.json; chmod 664 notes/trained.txt
w fair/stalls.txt 'cakes' 'books'; w fair/takings.csv stall,sum cakes,120; w fair/map.svg '<svg>map</svg>'; pack backups/fair2023.tar.gz fair
w intake/bella.txt Bella; w intake/milo.txt Milo; w intake/luna.txt Luna; pack backups/intake.zip intake
settle 2024-06-01; day 2022-08-14 forms/surrender.pdf; day 2023-03-02 forms/homecheck.docx; day 2024-06-14 photos/cats/pepper.png; day 2024-06-09 photos/dogs/biscuit.jpg
