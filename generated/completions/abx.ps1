Register-ArgumentCompleter -Native -CommandName abx -ScriptBlock {
    param($current, $command, $cursor)
    $before = @($command.CommandElements | Select-Object -Skip 1 |
        Where-Object { $_.Extent.EndOffset -lt $cursor } | ForEach-Object { $_.Extent.Text })
    # With no candidate, PowerShell offers paths.
    & abx "--complete=$current" @before 2>$null | Where-Object { $_ -ne ':files' } | ForEach-Object {
        $word, $about = $_ -split "`t", 2
        [System.Management.Automation.CompletionResult]::new($word, $word, 'ParameterValue', "$word $about")
    }
}
