# Check a model, fit it, save it and predict from it. Run: make -C sample_data
# A violated condition stops Make with the report on the screen, and no target is left half written.
LSE = lse
FORMULA = time ~ oxy

all: results/slope.txt results/coefficients.tex results/predictions.csv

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

results:
	mkdir $@

.PHONY: all
