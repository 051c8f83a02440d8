# The script of a Shell task. Its parameters: `suite` (IN), the suite's path; `status` and `reason` (OUT).
tieout run "${suite}" --var day=$[yyyy-MM-dd-1] --no-samples >tieout.log 2>&1
code=$?

# DolphinScheduler obeys setValue wherever the log holds it, even in a column's name.
sed 's/{setValue/{ setValue/g' tieout.log

verdict=$(tail -n 1 tieout.log)
case "$code $verdict" in
  "0 Passed with"*) outcome=warn ;;
  "0 "*) outcome=pass ;;
  "1 "*) outcome=fail ;;
  *) outcome=error ;;
esac

# Later tasks get the reason pasted into their script or SQL, so it keeps no quotes or other syntax.
# Up to version 3.2.0, a value is also cut at its first equals sign.
words=$(printf %s "$verdict" | sed 's/>=/gte/g; s/<=/lte/g; s/!=/ne/g; s/>/gt/g; s/</lt/g; s/=/eq/g' |
  LC_ALL=C tr -cs 'A-Za-z0-9\200-\377.,:%_/+-' ' ')
echo "#{setValue(status=$outcome)}"
echo "#{setValue(reason=$words)}"
exit $code
