"""`lse table`: JSON reports of `fit`, read and set side by side. It never reads data, and needs no numpy."""
