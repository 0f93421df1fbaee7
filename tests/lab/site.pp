# What a site's manifest does: it owns HTCondor's configuration directory, and publishes ads from cron.
$directory = '/etc/condor/config.d'

file { $directory: ensure => directory, recurse => true, purge => true, ignore => ['0*'] }

file { "${directory}/10_schedd": content => @(END) }
  Department = "physics"
  SUBMIT_EXPRS = $(SUBMIT_EXPRS) Department
  if version >= 8.0
    SYSTEM_JOB_MACHINE_ATTRS = Machine, \
      Rack
  endif
  SYSTEM_JOB_MACHINE_ATTRS_HISTORY_LENGTH = 3
  | END

file { "${directory}/15_cooling.config": content => "Cooled = true\nSTARTD_ATTRS = Cooled\n" }

file { "${directory}/20_workernode.config": content => @(END) }
  Rack = "row {{ 4 }}"
  Shelf = 2
  Busy @=end
    LoadAvg > 1
  @end
  STARTD_ATTRS = Rack Shelf, Busy
  | END

if $facts['networking']['hostname'] == 'cm' {
  file { '/usr/local/bin/old-ads': mode => '0755', content => @(END) }
    #!/bin/sh
    printf 'MyType = "GpuSubmitter"\nName = "alice@pool.test"\nIdleJobs = 99\n' | condor_advertise UPDATE_AD_GENERIC - >/dev/null
    | END
  cron { 'gpu ads': command => '/usr/local/bin/old-ads', environment => ['MAILTO=""'] }
  cron { 'backup': command => '/bin/true', hour => 3 }
  file { '/etc/cron.d/osg-ads': content => "* * * * * root /usr/local/bin/old-ads\n" }
}

# A test makes a run last by creating this file.
exec { '/bin/sh -c "while [ -e /run/slow ]; do sleep 0.2; done"': onlyif => '/bin/test -e /run/slow' }
