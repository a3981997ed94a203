#!/usr/bin/env bash
# Builds this set's tree, the same on every run. Usage: fixture.sh DIR (new or empty).
source "$(dirname "$0")/../tree.sh"

# A restaurant's ordering site.
repo /{var,assets,exports,notes,releases,bin,inbox}/
w app/menu.js 'const TAX = 0.08;' '// FIXME cache the menu' 'exports.list = () => [];'; w package.json '{"name":"noodlebar","version":"3.4.0","scripts":{"start":"node app","lint":"eslint app","seed":"node seed"},"devDependencies":{"eslint":"9.1.0"}}'
ci 2024-04-01 'Nina Ross' 'Scaffold the site'
w app/basket.js 'exports.add = (d) => {' '  console.log(d);' '};'; w app/fax.js 'exports.fax = 1;'; ci 2024-04-09 'Omar Diaz' 'Introduce basket'; git tag r1
w app/pay/card.js '// FIXME handle declines' 'const STRIPE_MODE = "test";'; ci 2024-04-22 周敏 'Accept card payments'
echo 'exports.vegan = true;' >>app/menu.js; rm app/fax.js; ci 2024-05-03 'Omar Diaz' 'Label vegan dishes'; git tag r2; git branch old-banner
git switch -qc coupons; w app/coupon.js 'exports.off = 10;'; ci 2024-05-10 周敏 'Draft voucher rules'; git switch -q main
w app/pay/cash.js 'exports.change = 0;'; ci 2024-05-18 'Nina Ross' 'Allow paying on delivery'
echo 'exports.clear = 1;' >>app/basket.js; ci 2024-05-27 'Omar Diaz' 'Empty basket button'
echo '// tip jar' >>app/pay/cash.js; git add app; echo '// wip' >>app/menu.js; w app/tips.js 'exports.tip = 5;'
rows var/orders.log 41 120 'printf "2024-06-03 %02d:%02d:10 ord-%d %s courier=%s wait=%d\n", 10+int(i/12), i%12*5, 5000+i, P("DELIVERED|DELIVERED|DELIVERED|DELIVERED|CANCELLED|REFUNDED"), P("kai|kai|lena|moss|yuri"), 8+R(50)'
rows var/web.log 77 150 'printf "10.2.0.%d %s %s %s %d\n", 1+R(1+R(14)), P("GET|GET|POST"), P("/menu|/menu|/basket|/pay|/hours|/jobs"), P("200|200|200|200|302|404|502"), 200+R(5000)'
bin assets/dishes/ramen.webp 80000; bin 'assets/dishes/spring rolls.png' 640000; bin assets/dishes/麻婆豆腐.png 910000; bin assets/icons/fork.svg 700; bin assets/icons/bowl.svg 900; bin assets/hero.PNG 300000; bin assets/promo.mov 1400000
bin 'inbox/invoice may.pdf' 4000; bin 'inbox/gas safety cert.pdf' 5000; bin inbox/营业执照.pdf 6000; bin inbox/flyer.doc 800; : >inbox/untitled.rtf; : >var/queue.lck; mkdir -p inbox/done var/tmp
w exports/dishes.csv dish,kind,price,stock ramen,main,12.5,40 gyoza,starter,6,0 udon,main,11,25 mochi,dessert,4.5,60 edamame,starter,3.5,0 katsu,main,14,12 sorbet,dessert,5,8
w exports/会员.csv 姓名,城市,积分 孙悦,杭州,820 吴昊,苏州,95 郑爽,杭州,1300 冯凯,南京,460 何静,苏州,1010 高远,杭州,70
w exports/reviews.json '[{"by":"Tess","stars":5,"dish":"ramen"},{"by":"Ugo","stars":2,"dish":"udon"},{"by":"Vik","stars":4,"dish":"ramen"},{"by":"Wren","stars":1,"dish":"katsu"},{"by":"Xia","stars":5,"dish":"mochi"}]'
w notes/suppliers.txt Oakfarm Bluefin Ricehouse Bluefin Greenleaf Oakfarm Teaworks; w notes/paid.txt Teaworks Bluefin
w notes/opening.txt 'Mon closed' 'Tue 11am to 9pm' '' 'Fri 11am to 9pm, bar from 9pm' '' 'Sun 12pm to 8pm'
w notes/后厨须知.txt 上岗前洗手 生熟分开 '注意：花生过敏要标注' 每晚清点库存 '注意：关好燃气'
w bin/restock.sh 'echo restock'; w bin/nightly.sh 'echo night'; w bin/printer.py 'print(1)'; w bin/till.env PIN=example; chmod 755 bin/nightly.sh; chmod 666 exports/reviews.json notes/paid.txt
w spring/specials.md '# Asparagus tempura'; w spring/poster.html '<p>hi</p>'; pack releases/spring.tar.gz spring
w theme/dark.css 'a{}'; w theme/light.css 'b{}'; w theme/font.woff x; pack releases/theme.zip theme
settle 2024-06-01; day 2023-02-01 inbox/flyer.doc; day 2023-10-05 inbox/营业执照.pdf; day 2024-06-20 'inbox/invoice may.pdf'
