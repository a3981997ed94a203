#!/usr/bin/env bash
# Builds this set's tree, the same on every run. Usage: fixture.sh DIR (new or empty).
source "$(dirname "$0")/../tree.sh"

# An ecologist's field data and manuscript.
repo /{raw,results,runs,figures,refs,deposit,tools,consent}/
w paper/intro.tex '\section{Background}' 'Wetlands store carbon \cite{lund2019}.' '% check this claim' 'Peat dries fast \cite{okafor2021} and burns \cite{lund2019}.'; ci 2023-09-04 'Ingrid Holm' 'Outline the manuscript'
w analysis/fit.R 'library(lme4)' 'set.seed(42)' 'm <- lmer(y ~ x)'; ci 2023-10-16 'Tomas Vega' 'Fit mixed model'
w paper/methods.tex '\section{Sampling}' 'We cored each plot \cite{sato2018}.' '% ask Tomas' '\section{Statistics}' 'Cover was 40\% at most.'; ci 2023-11-20 林溪 'Describe coring protocol'; git tag submitted
w analysis/plot.R 'library(ggplot2)' 'ggplot(d)'; w analysis/clean.py 'import pandas' 'DROP = 3'; ci 2024-01-08 'Tomas Vega' 'Chart the residuals'; git branch poster
echo 'boot(m, 999)' >>analysis/fit.R; ci 2024-02-14 'Ingrid Holm' 'Bootstrap the intervals'
w paper/reply.md 'We thank the referees.'; echo 'Drainage matters.' >>paper/intro.tex; ci 2024-03-02 林溪 'Answer referee two'; git branch rebuttal
echo 'theme_bw()' >>analysis/plot.R; w paper/cover.md 'Dear editor'; w analysis/try.R 'x <- 1'
rows runs/train.log 913 40 'printf "epoch=%d loss=%.3f acc=%.3f\n", i, 2/(i+1)+R(90)/1000, i == 29 ? 0.931 : 0.5+i/200+R(200)/1000'
rows runs/cluster.log 5521 70 'printf "2024-03-%02d job%d %s %s %d\n", 1+int(i/15), 300+i, P("ingrid|tomas|tomas|linxi"), P("COMPLETED|COMPLETED|COMPLETED|FAILED|TIMEOUT"), 5+R(900)'
w runs/seed1.out start converged; w runs/seed2.out start 'stopped early'; w runs/seed3.out start converged; w runs/seed4.out start 'nan seen'
w raw/plots.tsv $'plot\thabitat\tph\tdepth' $'PA1\tbog\t3.9\t120' $'PA2\twet meadow\t6.4\t35' $'PB1\tfen\t5.8\t90' $'PB2\tbog\t4.1\t210' $'PC1\tfen\t6.2\t70' $'PC2\twet meadow\t6.8\t25'
w raw/rain_jan.csv date,mm 01-03,4 01-09,11; w raw/rain_feb.csv date,mm 02-02,7 02-17,2; w raw/rain_mar.csv date,mm 03-05,19
w raw/鸟类调查.csv 物种,地点,数量 白鹭,东滩,14 黑鹳,西湖,2 灰鹤,东滩,31 白鹭,西湖,9 翠鸟,北塘, 苍鹭,北塘,6 鸳鸯,东滩,
w raw/dna/its.fasta '>otu_11' ACGTTGCA GGCA '>otu_12' TTGACC '>otu_13' CCGATA AAT; bin raw/dna/lane1.fastq 1300000; bin 'raw/drone/north transect.tif' 500000; bin raw/drone/南岸.tif 200000; bin raw/drone/old/calib.tif 4000
w results/model.json '{"formula":"y~x","fit":{"aic":412.7,"bic":430.2},"terms":[{"name":"salinity","p":0.003},{"name":"grazing","p":0.21},{"name":"elevation","p":0.04},{"name":"shade","p":0.6}]}'
bin figures/fig1.pdf 3000; bin figures/fig2.pdf 3500; bin figures/fig2.eps 6000; bin 'figures/site map.eps' 7000; bin figures/.Rhistory 40; bin paper/main.aux 60; bin paper/build/supp.aux 70; echo '*.aux' >>.git/info/exclude
w refs/keywords.txt Peat carbon PEAT Methane Carbon sphagnum; w refs/阅读笔记.txt 湿地碳汇综述 样地设置方法 湿地退化与湿地恢复 遥感反演 甲烷通量测定
w tools/sync_logger.sh 'echo sync'; w tools/qc.sh 'echo qc'; w tools/usage.txt help; chmod 755 tools/qc.sh; w consent/landowner.txt signed; w consent/scans/permit.txt granted; chmod 640 results/model.json
w pilot/soil.csv id,n 1,2; w pilot/codebook.txt 'n means nitrate'; w pilot/water.csv id,o 1,8; pack deposit/pilot.tar.xz pilot
seq 137 | gzip -n >deposit/ticks.dat.gz
settle 2024-03-01; day 2024-03-19 runs/seed2.out; day 2024-02-01 raw/rain_jan.csv raw/plots.tsv; day 2024-04-01 raw/rain_mar.csv raw/drone/南岸.tif
