// Every public method of Cases is a test. A test framework would be the project's only download.
using System.Reflection;
using Seatlease.Tests;

var tests = typeof(Cases).GetMethods(BindingFlags.Public | BindingFlags.Static);
var failed = 0;
foreach (var test in tests)
{
    try
    {
        // The limit only turns a deadlock into a failure.
        await Task.Run(() => test.Invoke(null, null) as Task ?? Task.CompletedTask).WaitAsync(TimeSpan.FromMinutes(1));
    }
    catch (Exception e)
    {
        failed++;
        Console.WriteLine($"FAIL {test.Name}: {e.GetBaseException()}");
    }
}
Console.WriteLine($"{tests.Length - failed} passed, {failed} failed");
return failed == 0 ? 0 : 1;
