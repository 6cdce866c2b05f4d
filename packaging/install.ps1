<#
.SYNOPSIS
Installs kemory as a uv tool. docs/install.md has the details.
#>
# Written for Windows PowerShell 5.1 too. It never calls `exit`, which under `iex` closes the window.
param([string]$Source, [string]$Sha256, [string[]]$Extras)

& {
    $ErrorActionPreference = 'Stop'
    $ProgressPreference = 'SilentlyContinue'

    # A release's copy of this script names that release's wheel here.
    $release_wheel=''
    $release_sha256=''

    $usage = 'Usage: install.ps1 [-Extras A,B] [-Sha256 HEX] CLONE | GIT_URL | WHEEL | WHEEL_URL'

    function Copy-Source($From, $To) {
        if ($From -match '^https?://') { Invoke-WebRequest -UseBasicParsing -Uri $From -OutFile $To }
        else { Copy-Item -LiteralPath $From -Destination $To }
    }

    function Get-VerifiedChecksum($Name, $Expected) {
        $scratch = [IO.Path]::GetTempFileName()
        try {
            if (-not $Expected) {
                $advice = "No checksum for $Name. Put SHA256SUMS beside it, or pass -Sha256."
                $beside = $Source.Substring(0, $Source.Length - $Name.Length)
                try { Copy-Source "${beside}SHA256SUMS" $scratch } catch { throw "$advice ($_)" }
                $line = @(Get-Content -LiteralPath $scratch | Where-Object { (-split $_)[1] -eq $Name })
                if (-not $line) { throw $advice }
                $Expected = (-split $line[0])[0]
            }
            Copy-Source $Source $scratch
            if ((Get-FileHash -Algorithm SHA256 -LiteralPath $scratch).Hash -ne $Expected) {
                throw "$Name does not match its checksum, so nothing was installed. Download it again."
            }
            $Expected.ToLower()
        } finally {
            Remove-Item -LiteralPath $scratch -Force
        }
    }

    function Install-Tool {
        $ErrorActionPreference = 'Continue' # uv reports progress on stderr.
        # onnxruntime has no build for a later Python.
        $python = @(if ($wanted -like '*semantic*') { '--python', '3.14' })
        uv tool install --force --reinstall-package kemory --compile-bytecode --link-mode copy @python @args
        if ($LASTEXITCODE) { throw 'uv could not install kemory. Its message is above.' }
    }

    if (-not $Source) {
        $Source = $release_wheel
        if (-not $Sha256) { $Sha256 = $release_sha256 }
    }
    if (-not $Source) { throw "Say what to install. $usage" }
    if (-not (Get-Command uv -ErrorAction SilentlyContinue)) {
        throw 'uv is needed. Install it (https://docs.astral.sh/uv/), then retry.'
    }
    $wanted = if ($Extras) { '[' + ($Extras -join ',') + ']' } else { '' }

    # Always a path or a URL: the bare name, on a registry, is a different program.
    if ($Source -like '*.whl') {
        $name = ($Source -split '[\\/]')[-1]
        $checksum = Get-VerifiedChecksum $name $Sha256
        if ($Source -match '^https?://') {
            Install-Tool "kemory$wanted @ $Source#sha256=$checksum"
        } else {
            Install-Tool --directory (Get-Item -LiteralPath $Source).DirectoryName "./$name$wanted"
        }
    } elseif ($Sha256) {
        throw 'Only a wheel has a checksum. Pin a git URL with @COMMIT.'
    } elseif ($Source -like '*://*') {
        Install-Tool "kemory$wanted @ git+$($Source -replace '^git\+')"
    } elseif (Test-Path -LiteralPath "$Source/kemory/__main__.py") {
        $clone = (Get-Item -LiteralPath "$Source/pyproject.toml").DirectoryName
        Install-Tool --directory $clone --constraints constraints.txt ".$wanted"
    } else {
        throw "$Source is not a clone of kemory. $usage"
    }

    $before = [Console]::OutputEncoding
    try {
        [Console]::OutputEncoding = New-Object Text.UTF8Encoding $false # What uv writes.
        $program = Join-Path (uv tool dir --bin --color never) kemory
    } finally {
        [Console]::OutputEncoding = $before
    }
    & $program --version
    if ($LASTEXITCODE) { throw "$program was installed, but does not run." }
    "Next, run: & `"$program`" connect"
}
