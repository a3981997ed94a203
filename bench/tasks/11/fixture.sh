#!/usr/bin/env bash
# Builds this set's tree, the same on every run. Usage: fixture.sh DIR (new or empty).
source "$(dirname "$0")/../tree.sh"

# A freelance architect's workstation.
fill() { w "$1" "$1"; head -c "$(($2 - $(stat -c %s "./$1")))" /dev/zero >>"./$1"; }
repo /{logs,projects,renders,office,notes,archive,tools,inbox,shared,contracts}/
w specs/roof.md 'Roof: clay tiles'; w specs/walls.md 'Walls: brick'; ci 2024-01-10 'Ines Varga' 'Outline the specification'
w specs/glazing.md 'Double glazed'; ci 2024-02-05 'Paul Okafor' 'Describe windows'; git tag planning
w specs/roof.md 'Roof: standing seam zinc'; ci 2024-03-04 'Ines Varga' 'Change covering after site visit'; git branch old-porch
w specs/stairs.md 'Oak treads'; ci 2024-03-21 沈岚 'Detail the staircase'
git switch -qc loft-option; w specs/loft.md 'Dormer'; ci 2024-04-02 沈岚 'Sketch a dormer'; w specs/rooflight.md 'Two of them'; ci 2024-04-08 'Ines Varga' 'Bring in more daylight'; git switch -q main
echo 'Insulation 150mm' >>specs/walls.md; ci 2024-04-19 'Paul Okafor' 'Thicken insulation'
echo 'Gutters: hidden' >>specs/roof.md; ci 2024-05-13 'Ines Varga' 'Conceal gutters'
echo 'Glass balustrade' >>specs/stairs.md; git add specs; echo 'Triple on the north' >>specs/glazing.md; w specs/drainage.md 'Soakaway'
rows logs/render.log 311 60 'printf "2024-06-%02d %02d:15 job-%d %s scene=%s secs=%d\n", 3+int((i-1)/12), 8+(i-1)%12, 700+i, P("DONE|DONE|DONE|DONE|FAILED"), P("atrium|atrium|facade|kitchen|garden"), 100+R(3000)'
rows logs/plotter.log 88 80 'printf "2024-06-05 %02d:%02d %s %s\n", 8+int(i/8), i%8*7, P("A0|A1|A1|A1|A2|A3|A3"), P("INFO printed|INFO printed|INFO printed|INFO printed|WARN ink low|ERROR paper jam|ERROR cutter stuck|ERROR paper jam")'
rows logs/portal.log 19 110 'printf "10.8.0.%d GET %s %s\n", 1+R(1+R(12)), P("/plans|/plans|/fees|/gallery|/contact"), P("200|200|200|200|403|500")'; w logs/portal.log "$(cat logs/portal.log)" '10.8.0.40 GET /oldsite 404' '10.8.0.41 GET /brochure 404' '10.8.0.40 GET /oldsite 404'
fill projects/harbour/ground.dwg 520000; fill 'projects/harbour/first floor.dwg' 610000; fill projects/harbour/ground.bak 500000; fill projects/harbour/permit.pdf 30000; fill projects/harbour/model.skp 3400000
fill projects/millhouse/section.dwg 280000; fill projects/millhouse/SURVEY.DWG 150000; fill projects/millhouse/section.bak 270000; fill projects/millhouse/heritage.pdf 42000; w projects/millhouse/section.dwl lock
fill projects/茶室/平面图.dwg 190000; fill projects/茶室/方案说明.pdf 25000; mkdir -p projects/barn projects/harbour/photos
fill renders/atrium_draft.png 300000; fill renders/facade_draft.png 350000; fill renders/kitchen_final.png 2500000; fill renders/garden_final.jpg 800000; fill renders/flythrough.mp4 4200000
fill 'inbox/soil report.pdf' 9000; fill 'inbox/tile quote v2.xlsx' 3000; fill inbox/boundary.pdf 7000; fill inbox/sitevisit.jpg 60000
w office/invoices.csv number,client,amount,status INV-101,Hartley,4200,paid INV-102,Moreau,1850,unpaid INV-103,Hartley,2600,unpaid INV-104,Chen,5300,paid INV-105,Moreau,950,paid INV-106,Osei,3100,unpaid INV-107,Hartley,700,paid
w office/房间面积.csv 房间,楼层,面积 客厅,一层,42 厨房,一层,16 主卧,二层,28 书房,二层,13 茶室,一层,24 阁楼,三层,19
w office/materials.json '[{"name":"oak","price":85,"supplier":"Timberco"},{"name":"zinc","price":120,"supplier":"Metalux"},{"name":"brick","price":38,"supplier":"Claywell"},{"name":"terrazzo","price":160,"supplier":"Claywell"},{"name":"cork","price":29,"supplier":"Timberco"}]'
w notes/snags.txt 'DONE repaint hallway' 'loose handrail' 'cracked tile in bathroom' 'DONE seal skylight' 'sticky patio door' 'missing socket cover'
w notes/proposal.md '# Brief' 'A calm house for the Hartleys by the water.' '## Approach' 'Keep the old stone wall and build lightly above it.' '## Fees' 'Billed by stage, see item #4.'
w notes/会议纪要.txt 甲方要求加大窗户 '待办：复核楼梯净高' '甲方确认外墙颜色，甲方下周付款' '待办：联系结构工程师' 下次会议周五
w notes/sheets.txt A-101 A-102 A-201 A-202 A-301 A-401; w notes/issued.txt A-201 A-101 A-401 A-102
w notes/site/monday.txt 'Possible Asbestos in the garage roof'; w notes/site/tuesday.txt 'Scaffold up'; w notes/site/friday.txt 'asbestos test booked'
w tools/plot.sh 'echo plot'; w tools/sync.sh 'echo sync'; w tools/areas.py 'print(1)'; w tools/licence.key example; chmod 755 tools/sync.sh tools/areas.py
w contracts/hartley-signed.pdf signed1; w contracts/moreau-signed.pdf signed2; w contracts/template.odt blank; chmod 664 contracts/*
w shared/readme.txt hello; w shared/engineer/loads.txt 12kN; w shared/engineer/beams.txt steel; chmod 777 shared/readme.txt shared/engineer/loads.txt shared/engineer; chmod 600 shared/engineer/beams.txt
w chapel/nave.dwg nave; w chapel/spire.dwg spire; w chapel/closeout.txt 'Retention released: 1275'; pack archive/chapel.tar.gz chapel
w textures/slate.jpg slate; w textures/larch.jpg larch; w textures/terms.txt terms; w textures/render-lime.png lime; pack archive/textures.zip textures
settle 2024-06-01; day 2022-11-03 projects/millhouse/SURVEY.DWG; day 2023-05-20 projects/millhouse/heritage.pdf; day 2024-06-18 'projects/harbour/first floor.dwg'; day 2024-06-12 projects/茶室/平面图.dwg; day 2024-06-25 projects/harbour/permit.pdf; day 2024-06-09 'inbox/soil report.pdf'
