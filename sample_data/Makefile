# Check a model, fit it, save it and predict from it; and make a table of four columns. Run: make -C sample_data
# A violated condition stops Make with the report on the screen, and no target is left half written.
LSE = lse
FORMULA = time ~ oxy

all: results/slope.txt results/coefficients.tex results/predictions.csv results/firms.tex

results/check.txt: oxygen.csv | results
	$(LSE) blue-check '$(FORMULA)' $< -o $@

results/slope.txt: oxygen.csv results/check.txt
	$(LSE) fit '$(FORMULA)' $< --get 'estimate[oxy]' -o $@

results/coefficients.tex: oxygen.csv results/check.txt
	$(LSE) fit '$(FORMULA)' $< -t coefficients -o $@

results/model.json: oxygen.csv results/check.txt
	$(LSE) fit '$(FORMULA)' $< --save $@ >/dev/null

results/predictions.csv: results/model.json runners.csv
	$(LSE) predict $^ -o $@

# A report for each column of the table, so that Make refits only those that are out of date.
COLUMNS = results/pooled.json results/within.json results/postwar.json results/weighted.json
INVESTMENT = invest ~ value + capital

results/firms.tex: $(COLUMNS)
	$(LSE) table $^ --drop Intercept --rename 'value=Market value' --rename capital=Capital --stars -o $@

results/pooled.json: firms.csv | results
	$(LSE) fit '$(INVESTMENT)' $< --cluster firm -o $@

results/within.json: firms.csv | results
	$(LSE) fit '$(INVESTMENT) | firm + year' $< --cluster firm -o $@

results/postwar.json: firms.csv | results
	$(LSE) fit '$(INVESTMENT) | firm + year' $< --cluster firm --where 'year > 1945' -o $@

# As for survey weights: robust errors, since the weights are not precisions.
results/weighted.json: firms.csv | results
	$(LSE) fit '$(INVESTMENT)' $< --weights capital --se hc1 -o $@

results:
	mkdir $@

.PHONY: all
