#!/usr/bin/env bash
# Builds this set's tree, the same on every run. Usage: fixture.sh DIR (new or empty).
source "$(dirname "$0")/../tree.sh"

# A student's coursework; the programming assignment is under git.
repo /{courses,Downloads,grader,records,handin,shared,journal}/ '*.o'
w lab/list.c '#include <stdio.h>' '#include "list.h"' 'int push(int v) {' $'\treturn v;' '}'; w lab/list.h 'int push(int v);'; ci 2024-09-09 'Yuki Mori' 'Linked list skeleton'
w lab/tree.c '#include <stdlib.h>' '#include <stdio.h>' 'void *grow() { return malloc(8); }'; ci 2024-09-23 'Ben Carter' 'Binary tree insertion'
w lab/tests/check.c '#include <assert.h>' 'int main() { assert(push(1)); }'; ci 2024-10-07 马骁 'Cover push with tests'; git tag checkpoint
echo '/* freed */' >>lab/tree.c; ci 2024-10-21 'Ben Carter' 'Plug leak in tree'
git switch -qc bonus; w lab/heap.c 'int heap;'; ci 2024-10-25 马骁 'Priority queue extra'; w lab/trie.c 'int trie;'; ci 2024-10-28 马骁 'Prefix lookup extra'; git switch -q main
w lab/REPORT.md '# Findings' 'Trees win.'; echo 'int pop();' >>lab/list.h; ci 2024-11-04 'Yuki Mori' 'Summarise benchmarks'
echo '/* experiment */' >>lab/list.c; bin lab/list.o 300; bin lab/tests/check.o 200
rows grader/tests.log 1999 48 'printf "case_%02d %s %s %dms\n", i, P("stack|queue|graph"), P("PASS|PASS|PASS|FAIL"), 3+R(1500)'
w grader/build.log 'cc -Wall' 'list.c:14: warning: unused variable tmp' 'tree.c:31: error: missing semicolon' 'tree.c:52: warning: implicit cast' 'heap.c:77: error: unknown type' 'tree.c:90: error: bad operand' 'make: stopped'
w grader/session.log 'm01 boot' 'm02 loading' 'm03 BEGIN RUN' 'm04 sorting' 'm05 hashing' 'm06 END RUN' 'm07 cleanup' 'm08 bye'
bin 'courses/algebra/Lecture 1.pdf' 9000; bin 'courses/algebra/Lecture 2.pdf' 9500; bin courses/algebra/syllabus.pdf 2000; bin courses/algebra/past/exam2022.pdf 4000; bin courses/大学物理/第一章.pptx 80000; bin courses/大学物理/实验报告.docx 20000; bin courses/大学物理/期末复习.pdf 7000
w courses/history/essay.md '# Silk Road' 'Traders recieve silk and recieve news.' '## Origins' 'The Han court sent envoys west, see note #2.' '## Decline' 'Sea routes grew cheaper over the following centuries and the caravans slowly thinned out for good.' 'The art of barter became part of the past.'
w courses/history/vocab.txt caravan oasis tribute envoy; w courses/history/背诵.txt 床前明月光 '' 疑是地上霜 '' '' 举头望明月 低头思故乡
bin 'Downloads/slides (1).pptx' 500; bin Downloads/slides.pptx 500; bin 'Downloads/timetable (1).ics' 90; bin Downloads/timetable.ics 90; bin Downloads/movie.mkv.part 900000; bin Downloads/讲义.epub 3000
w records/marks.csv course,credits,score,term Algebra,4,88,fall Physics,3,57,fall History,2,93,spring Coding,5,76,spring Chemistry,3,49,spring Drawing,1,100,fall
w records/课表.tsv $'星期\t课程\t教室' $'周一\t高数\tA101' $'周三\t英语\tB202' $'周三\t体育\tG001' $'周五\t线代\tA305'
w records/tasks.jsonl '{"task":"proofs","due":"2024-11-20","done":false}' '{"task":"poster","due":"2024-11-02","done":true}' '{"task":"quiz","due":"2024-11-12","done":false}' '{"task":"reading","due":"2024-12-01","done":false}'
w records/profile.json '{"student":"Yuki","major":"CS","advisor":{"surname":"Baker"},"clubs":["chess","choir"]}'
w journal/diary.txt secret; w journal/dreams.txt flying; w shared/agenda.txt meet; w shared/分工.txt 马骁; w shared/sub/ideas.txt none; chmod 600 shared/分工.txt; chmod 640 shared/sub/ideas.txt
w grader/runall '#!/bin/sh' 'echo all'; w grader/mark '#!/bin/bash' 'echo mark'; w grader/hint.txt 'scripts begin with' '#!/bin/sh'
w hw1/answers.txt 42; w hw1/graph.dot g; pack handin/hw1.zip hw1; w starter/Makefile all:; w starter/io.c 'int io;'; w starter/spec.txt 'due friday'; pack Downloads/starter.tar.gz starter
settle 2024-11-01; day 2024-11-09 courses/history/essay.md courses/大学物理/实验报告.docx; day 2024-11-10 courses/algebra/syllabus.pdf; day 2024-09-17 records/marks.csv
